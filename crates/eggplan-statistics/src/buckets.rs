//! Splits a domain's values into buckets of alike ones, as a k-d tree does.
//!
//! The bucket whose values differ most, weighed by their importance, is cut in two at the mean of the
//! feature in which they differ most. A very frequent value so ends up alone.

/// One code is left for NULL.
pub(crate) const MOST: usize = 255;
/// The variance that a ranked feature is given. That of a count is in natural logarithms.
const RANKED_VARIANCE: f64 = 1.0;

/// A number for each value.
pub(crate) enum Feature {
    /// Its differences count as they are.
    Scaled(Vec<f32>),
    /// Only its order means something.
    Ranked(Vec<f32>),
}

struct Bucket {
    values: Vec<usize>,
    /// The weighted sum of squared differences, over all features.
    error: f64,
    /// The feature with the largest part in that, and its mean.
    cut: (usize, f64),
}

/// The mean, the weighted sum of squared differences from it, and the total weight.
fn moments(feature: &[f32], weights: &[f64], values: &[usize]) -> (f64, f64, f64) {
    let (mut total, mut sum, mut squares) = (f64::MIN_POSITIVE, 0.0, 0.0);
    // Measured from the first, a feature that is constant has no error from rounding.
    let origin = values.first().map_or(0.0, |&at| f64::from(feature[at]));
    for &at in values {
        let (weight, x) = (weights[at], f64::from(feature[at]) - origin);
        (total, sum, squares) = (total + weight, sum + weight * x, squares + weight * x * x);
    }
    (origin + sum / total, (squares - sum * sum / total).max(0.0), total)
}

/// The bucket of each value.
pub(crate) fn split(weights: &[f64], features: &[Feature]) -> Vec<u8> {
    if weights.len() <= MOST {
        return (0..weights.len() as u8).collect();
    }
    let all = Vec::from_iter(0..weights.len());
    let scaled = features.iter().map(|feature| match feature {
        Feature::Scaled(numbers) => (numbers, 1.0),
        Feature::Ranked(numbers) => {
            let (_, error, total) = moments(numbers, weights, &all);
            (numbers, if error > 0.0 { RANKED_VARIANCE * total / error } else { 0.0 })
        }
    });
    let features = Vec::from_iter(scaled);
    let measured = |values: Vec<usize>| {
        let (mut error, mut largest, mut cut) = (0.0, 0.0, (0, 0.0));
        for (at, (numbers, scale)) in features.iter().enumerate() {
            let (mean, own, _) = moments(numbers, weights, &values);
            error += own * scale;
            if own * scale > largest {
                (largest, cut) = (own * scale, (at, mean));
            }
        }
        Bucket { values, error, cut }
    };
    let mut buckets = vec![measured(all)];
    while buckets.len() < MOST
        && let Some(worst) = buckets
            .iter_mut()
            .filter(|it| it.error > 0.0)
            .max_by(|a, b| a.error.total_cmp(&b.error))
    {
        let (numbers, mean) = (features[worst.cut.0].0, worst.cut.1);
        let (low, high): (Vec<_>, Vec<_>) =
            worst.values.iter().partition(|&&at| f64::from(numbers[at]) <= mean);
        if low.is_empty() || high.is_empty() {
            worst.error = 0.0;
            continue;
        }
        *worst = measured(low);
        buckets.push(measured(high));
    }
    let mut codes = vec![0; weights.len()];
    for (bucket, code) in buckets.iter().zip(0..=u8::MAX) {
        bucket.values.iter().for_each(|&at| codes[at] = code);
    }
    codes
}
