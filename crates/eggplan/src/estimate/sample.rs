//! Tries a table's filter on its sample, which shows how the tested columns go together.
//!
//! The most selective column gives its share from its bins, which count the whole table. Each further
//! one gives the share that it passes of the sampled rows that are left. A row that fails keeps a
//! little weight, for the rows like it that were not sampled. So a filter that few sampled rows pass
//! falls back by degrees on independent columns.

use std::rc::Rc;
use std::sync::Arc;

use itertools::{Itertools, izip};
use smallvec::SmallVec;

use super::bins::Bins;
use super::{Estimator, NodeId, count};
use crate::ir::{
    Bin, Expr, ExprKind, KeyBuckets, Op, RowSample, SampledColumn, Scan, Volatility, with_stack,
};

/// How many more rows a test is taken to pass than the sample shows.
const UNSEEN_ROWS: f32 = 0.5;
/// The weight that any failed row keeps, since the table may have changed.
const STALE: f32 = 1e-7;
/// How many average rows each bucket is taken to have beside its sampled ones.
const PRIOR_ROWS: f32 = 0.2;
/// Sums are kept in this many parts, which the processor adds to at once.
const LANES: usize = 4;
/// A larger condition would take long to try on every bin.
const LARGEST: usize = 256;

/// What a filter leaves of a sample.
#[derive(Clone)]
pub(super) struct Selection {
    sample: Arc<RowSample>,
    /// The conjuncts of the filter that could be tried.
    applied: Vec<Expr>,
    /// The share of the table that passes them.
    pub(super) share: f64,

    /// For each sampled row, its part in the rows that pass. They keep their sum.
    weights: Vec<f32>,
}

/// One column's conditions, or one condition on several.
struct SampledCondition {
    /// The share of the table that passes it alone.
    share: f64,
    /// The chance of each sampled row to pass.
    chances: Vec<f32>,
}

impl Selection {
    pub(super) fn all(sample: Arc<RowSample>) -> Self {
        Self { weights: sample.weights.clone(), sample, share: 1.0, applied: Vec::new() }
    }

    /// For each bucket, the share of these rows that a narrower selection keeps.
    pub(super) fn shares_kept(&self, narrower: &Self, key: &KeyBuckets) -> Option<Vec<f64>> {
        // Applying a test keeps the sum of the weights.
        let share = (narrower.share / self.share) as f32;
        let kept = narrower.weights.iter().zip(&self.weights);
        self.means(key, kept.map(|(after, before)| share * after / before.max(f32::MIN_POSITIVE)))
    }

    /// For each code of the key, the mean of a number that each sampled row has.
    ///
    /// A bucket has few sampled rows, so its mean is drawn a little towards that of all.
    pub(super) fn means(
        &self,
        key: &KeyBuckets,
        numbers: impl Iterator<Item = f32>,
    ) -> Option<Vec<f64>> {
        // The weight, the weighted numbers, and the square of the weight that is for unsampled rows.
        let mut sums = [[0f32; 3]; 256];
        let rows = key.codes.iter().zip(&self.weights).zip(&self.sample.weights).zip(numbers);
        for (((&code, &weight), &own), number) in rows {
            let sum = &mut sums[usize::from(code)];
            *sum = [
                sum[0] + weight,
                sum[1] + weight * number,
                sum[2] + weight * weight * unsampled(own),
            ];
        }
        let (total, sum) = sums.iter().fold((0.0, 0.0), |all, it| (all.0 + it[0], all.1 + it[1]));
        let all = sum / total;
        let means = sums.iter().map(|&[weight, sum, squares]| {
            let prior = PRIOR_ROWS * squares / weight;
            f64::from(if weight > 1e-15 { (sum + prior * all) / (weight + prior) } else { all })
        });
        (all > 0.0 && all.is_finite() && key.codes.len() == self.weights.len())
            .then(|| means.collect())
    }

    /// Applies a test, and returns the share of the rows so far that pass it.
    fn apply(&mut self, test: &SampledCondition) -> f64 {
        let mut lanes = [[0f32; LANES]; 7];
        let mut add = |lane: usize, weight: f32, chance: f32, own: f32| {
            let open = weight * unsampled(own);
            let hit = open * chance;
            let [a, b, c, d, e, f, g] = &mut lanes;
            (a[lane], b[lane], c[lane]) =
                (a[lane] + weight, b[lane] + weight * chance, c[lane] + chance);
            (d[lane], e[lane]) = (d[lane] + open, e[lane] + open * open);
            (f[lane], g[lane]) = (f[lane] + hit, g[lane] + hit * hit);
        };
        let [weights, chances, own] =
            [&self.weights, &test.chances, &self.sample.weights].map(|it| it.as_chunks::<LANES>());
        for (weights, chances, own) in izip!(weights.0, chances.0, own.0) {
            (0..LANES).for_each(|lane| add(lane, weights[lane], chances[lane], own[lane]));
        }
        izip!(weights.1, chances.1, own.1)
            .for_each(|(weight, chance, own)| add(0, *weight, *chance, *own));
        let [total, passed, sampled, open, squares, hit, hit_squares] =
            lanes.map(|it| it.iter().sum::<f32>());

        let one_row = if hit > 0.0 { hit_squares / hit } else { squares / open };
        // No more can be unseen than the bins count beyond the sampled rows themselves.
        let unseen =
            (UNSEEN_ROWS * one_row / open).min(test.share as f32 - sampled / total).max(0.0);
        let share = (passed + unseen * open) / total + STALE;
        let scale = 1.0 / share;
        for ((weight, &chance), &own) in
            self.weights.iter_mut().zip(&test.chances).zip(&self.sample.weights)
        {
            *weight *= (chance + unseen * unsampled(own) + STALE) * scale;
        }
        f64::from(share).min(1.0)
    }
}

/// The part of a row's weight that is for other rows than itself.
fn unsampled(weight: f32) -> f32 {
    1.0 - 1.0 / weight.max(1.0)
}

/// Whether the sample can tell what the conjunct gives.
pub(super) fn can_try(conjunct: &Expr, scan: &Scan) -> bool {
    conjunct.size() <= LARGEST
        && conjunct.volatility() == Volatility::Immutable
        && conjunct.columns().iter().all(|column| scan.position(column).is_some())
        && !conjunct.contains(&mut |part| matches!(part.kind(), ExprKind::Parameter(_)))
}

impl Estimator {
    /// What the conjuncts leave of the sample of the table that `input` scans, if it has one, and
    /// those that could not be tried.
    pub(super) fn selection<'e>(
        &mut self,
        input: NodeId,
        conjuncts: &'e [Expr],
    ) -> Option<(Rc<Selection>, Vec<&'e Expr>)> {
        let rel = self.node(input).rel.clone();
        let Op::Scan(scan) = rel.op() else { return None };
        let sample = self.statistics.sample(&scan.table)?;
        let tried = conjuncts.iter().filter(|it| can_try(it, scan)).sorted().cloned().collect_vec();
        if tried.is_empty() {
            return None;
        }
        let selection = match self.selections.get(&tried) {
            Some(known) => known.clone(),
            None => {
                let mut selection = Selection::all(sample);
                selection.applied = self.refine(&mut selection, input, &tried);
                self.selections.entry(tried).or_insert(Rc::new(selection)).clone()
            }
        };
        let rest = conjuncts.iter().filter(|it| !selection.applied.contains(it)).collect();
        (selection.share.is_finite() && !selection.applied.is_empty()).then_some((selection, rest))
    }

    /// Applies those of the conjuncts that it can, and returns them.
    pub(super) fn refine(
        &mut self,
        selection: &mut Selection,
        input: NodeId,
        conjuncts: &[Expr],
    ) -> Vec<Expr> {
        let (sample, is_first) = (selection.sample.clone(), selection.share == 1.0);
        let (mut tests, mut applied) = (Vec::new(), Vec::new());
        for parts in by_column(conjuncts) {
            if let Some(test) = self.test(input, &sample, &parts) {
                tests.push(test);
                applied.extend(parts.into_iter().cloned());
            }
        }
        tests.sort_by(|a, b| a.share.total_cmp(&b.share));
        for (at, test) in tests.iter().enumerate() {
            let seen = selection.apply(test);
            selection.share *= if at == 0 && is_first { test.share } else { seen };
        }
        applied
    }

    fn test(
        &mut self,
        input: NodeId,
        sample: &RowSample,
        parts: &[&Expr],
    ) -> Option<SampledCondition> {
        let first = parts.first()?;
        if first.columns().len() == 1 {
            let (share, column, chances) = self.column_test(input, sample, parts)?;
            let chances = column.codes.iter().map(|&code| chances[usize::from(code)]).collect();
            return Some(SampledCondition { share, chances });
        }
        // `a = 1 AND b = 2 OR a = 3 AND b = 4` is worked out row by row.
        let ExprKind::Or(branches) = first.kind() else { return None };
        let mut failed = vec![1.0; sample.weights.len()];
        for branch in branches {
            let mut passed = vec![1.0; failed.len()];
            for parts in by_column(branch.conjuncts()) {
                let test = with_stack(|| self.test(input, sample, &parts))?;
                passed.iter_mut().zip(test.chances).for_each(|(all, next)| *all *= next);
            }
            failed
                .iter_mut()
                .zip(passed)
                .for_each(|(all, next): (&mut f32, f32)| *all *= 1.0 - next);
        }
        let chances = failed.into_iter().map(|failed| 1.0 - failed).collect_vec();
        let seen: f32 =
            chances.iter().zip(&sample.weights).map(|(chance, weight)| chance * weight).sum();
        let total: f32 = sample.weights.iter().sum();
        let unseen = self.share(&[input], first).min(f64::from(UNSEEN_ROWS) / chances.len() as f64);
        Some(SampledCondition { share: f64::from(seen / total).max(unseen), chances })
    }

    /// The share of the table that passes some conditions on one column, and the chance of each bin.
    fn column_test<'s>(
        &mut self,
        input: NodeId,
        sample: &'s RowSample,
        parts: &[&Expr],
    ) -> Option<(f64, &'s SampledColumn, [f32; 256])> {
        let Op::Scan(scan) = self.node(input).rel.op() else { return None };
        let at = scan.position(parts.first()?.columns().first()?)?;
        let column = sample.columns.get(&scan.table.columns[at].name)?;
        let known = self.statistics.column(&scan.table, at);
        let common = known.as_ref().map_or(&[][..], |known| &known.most_common);
        let chances = Bins { bins: &column.bins, common }.passing(parts);

        let (mut total, mut passed, mut hidden, mut hidden_values) = (0.0, 0.0, 0.0, 0.0);
        for ((bin, rows), chance) in column.bins.iter().zip(&chances) {
            let rows = count(Some(*rows))?;
            total += rows;
            match (chance, bin) {
                (Some(chance), _) => passed += chance * rows,
                (None, Bin::Rest { distinct } | Bin::Range { distinct, .. }) => {
                    (hidden, hidden_values) = (hidden + rows, hidden_values + distinct);
                }
                (None, _) => (hidden, hidden_values) = (hidden + rows, hidden_values + 1.0),
            }
        }
        // The hidden bins pass what the column's own statistics expect beyond the others.
        let mut of_hidden = 0.0;
        if hidden > 0.0 {
            let expected =
                total * self.conjunction(&[input], parts.iter().copied(), &mut Vec::new());
            of_hidden = ((expected - passed) / hidden).max(0.5 / hidden_values.max(1.0)).min(1.0);
        }
        let mut by_code = [0.0; 256];
        by_code
            .iter_mut()
            .zip(chances)
            .for_each(|(it, chance)| *it = chance.unwrap_or(of_hidden) as f32);
        let share = (passed + of_hidden * hidden).max(0.5) / total;
        (share.is_finite() && column.codes.len() == sample.weights.len()).then_some((
            share.min(1.0),
            column,
            by_code,
        ))
    }
}

/// The conjuncts of each column together, and any other alone.
fn by_column(conjuncts: &[Expr]) -> Vec<SmallVec<[&Expr; 2]>> {
    let sorted = conjuncts
        .iter()
        .sorted_by_key(|it| (it.columns().len(), it.columns().first()))
        .collect_vec();
    let groups = sorted.chunk_by(|a, b| a.columns().len() == 1 && a.columns() == b.columns());
    groups.map(SmallVec::from_slice).collect()
}
