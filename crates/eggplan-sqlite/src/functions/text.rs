//! The functions of text that planning leaves to the engine. Letters are Unicode's.

use md5::{Digest, Md5};
use regex::{Captures, Regex};

pub(super) fn initcap(text: &str) -> String {
    let (mut result, mut is_in_word) = (String::with_capacity(text.len()), false);
    for letter in text.chars() {
        match is_in_word {
            true => result.extend(letter.to_lowercase()),
            false => result.extend(letter.to_uppercase()),
        }
        is_in_word = letter.is_alphanumeric();
    }
    result
}

pub(crate) fn md5(text: &str) -> String {
    format!("{:032x}", u128::from_be_bytes(Md5::digest(text).into()))
}

/// The first match, or its first group if the pattern has one.
pub(super) fn search<'a>(regex: &Regex, text: &'a str) -> Option<&'a str> {
    Some(regex.captures(text)?.get(usize::from(regex.captures_len() > 1))?.as_str())
}

/// Replaces `most` matches, or all if that is 0. In the replacement `\1` is a group.
pub(super) fn replace(regex: &Regex, text: &str, replacement: &str, most: usize) -> String {
    let expand = |groups: &Captures<'_>| {
        let (mut expanded, mut rest) = (String::new(), replacement.chars());
        while let Some(letter) = rest.next() {
            match (letter == '\\').then(|| rest.next()?.to_digit(10)).flatten() {
                Some(number) => {
                    expanded.extend(groups.get(number as usize).map(|group| group.as_str()))
                }
                None => expanded.push(letter),
            }
        }
        expanded
    };
    regex.replacen(text, most, expand).into_owned()
}
