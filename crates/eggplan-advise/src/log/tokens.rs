//! Just enough of SQL's spelling to split a log and to blank its literals.
//!
//! A log may hold any statement of any engine, cut off anywhere, so nothing here fails.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Word,
    QuotedName,
    /// A string, a number or a parameter.
    Literal,
    Symbol,
    /// White space or a comment.
    Space,
    /// A quote or a comment that the text does not close.
    Open,
}

/// The tokens of `text`, which together are all of it.
pub(super) fn tokens(mut text: &str) -> impl Iterator<Item = (Kind, &str)> {
    std::iter::from_fn(move || {
        let (kind, length) = first_token(text)?;
        let token;
        (token, text) = text.split_at(length);
        Some((kind, token))
    })
}

fn first_token(text: &str) -> Option<(Kind, usize)> {
    let bytes = text.as_bytes();
    let run = |from: usize, within: fn(&u8) -> bool| {
        from + bytes[from..].iter().take_while(|byte| within(byte)).count()
    };
    let closed = |kind, end: Option<usize>| end.map_or((Kind::Open, text.len()), |end| (kind, end));
    let after = |from: usize, closer: &str| Some(from + text[from..].find(closer)? + closer.len());
    Some(match bytes {
        [] => return None,
        [first, ..] if first.is_ascii_whitespace() => {
            (Kind::Space, run(0, u8::is_ascii_whitespace))
        }
        [b'-', b'-', ..] => (Kind::Space, text.find(['\n', '\r']).unwrap_or(text.len())),
        [b'/', b'*', ..] => closed(Kind::Space, after(2, "*/")),
        [b'\'', ..] => closed(Kind::Literal, quote_end(bytes, 0, false)),
        [b'e' | b'E', b'\'', ..] => closed(Kind::Literal, quote_end(bytes, 1, true)),
        [b'"' | b'`', ..] => closed(Kind::QuotedName, quote_end(bytes, 0, false)),
        [b'0'..=b'9', ..] | [b'.' | b'$', b'0'..=b'9', ..] | [b'?', ..] => {
            (Kind::Literal, run(1, |byte| byte.is_ascii_alphanumeric() || *byte == b'.'))
        }
        [b'$', ..] => match run(1, |byte| byte.is_ascii_alphabetic() || *byte == b'_') {
            end if bytes.get(end) == Some(&b'$') => {
                closed(Kind::Literal, after(end + 1, &text[..=end]))
            }
            _ => (Kind::Symbol, 1),
        },
        [first, ..] if is_in_word(first) => (Kind::Word, run(0, is_in_word)),
        _ => (Kind::Symbol, 1),
    })
}

fn is_in_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

/// The end of the quoted text that opens at `start`. A doubled quote does not end it.
fn quote_end(bytes: &[u8], start: usize, has_escapes: bool) -> Option<usize> {
    let (quote, mut at) = (bytes[start], start + 1);
    loop {
        match *bytes.get(at)? {
            b'\\' if has_escapes => at += 2,
            byte if byte == quote && bytes.get(at + 1) == Some(&quote) => at += 2,
            byte if byte == quote => return Some(at + 1),
            _ => at += 1,
        }
    }
}

pub(super) fn is_one_of(word: &str, words: &[&str]) -> bool {
    words.iter().any(|other| word.eq_ignore_ascii_case(other))
}
