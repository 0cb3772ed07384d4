//! Which name a misspelled one was meant to be.

/// The nearest of `known` to `name` in any letter case, if any is near enough to be meant.
pub fn nearest_name<T: AsRef<str> + Ord>(
    name: &str,
    known: impl IntoIterator<Item = T>,
) -> Option<T> {
    const LONGEST: usize = 256;
    let name = name.to_lowercase();
    let allowed = name.len().div_ceil(3).min(8);
    let known = known.into_iter().filter(|each| each.as_ref().len().max(name.len()) <= LONGEST);
    let near = known.filter_map(|each| {
        let lower = each.as_ref().to_lowercase();
        let distance = strsim::damerau_levenshtein(&name, &lower);
        let part = name.len() > 2 && (lower.ends_with(&name) || lower.starts_with(&name));
        ((distance <= allowed && distance < name.len()) || part).then_some((distance, each))
    });
    near.min().map(|(_, nearest)| nearest)
}
