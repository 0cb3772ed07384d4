//! Reads a PostgreSQL regular expression, as far as RE2 has the same parts.

/// Brackets nest no deeper than this.
const MAX_DEPTH: usize = 50;

/// Letters and digits are Unicode's, as in any locale but `C`.
pub(super) const WORD: &str = r"\pL\p{Nd}_";
const SPACE: &str = r"\t-\r\p{Z}";
const CLASSES: &[(&str, &str)] = &[
    ("alnum", r"\pL\p{Nd}"),
    ("alpha", r"\pL"),
    ("blank", r"\t "),
    ("digit", "0-9"),
    ("lower", r"\p{Ll}"),
    ("space", SPACE),
    ("upper", r"\p{Lu}"),
    ("word", WORD),
    ("xdigit", "0-9A-Fa-f"),
];

/// One alternative.
pub(super) type Branch = Vec<Piece>;

#[derive(Clone, PartialEq)]
pub(super) struct Piece {
    pub atom: Atom,
    /// `*`, `{2,3}?` and the like, which RE2 spells alike.
    pub quantifier: String,
}

#[derive(Clone, PartialEq)]
pub(super) enum Atom {
    Letter(char),
    Any,
    /// What stands between RE2's square brackets.
    Class {
        members: String,
        negated: bool,
    },
    Group {
        branches: Vec<Branch>,
        captures: bool,
    },
    /// `^`, `$`, `\A` or `\z`.
    Anchor(&'static str),
    /// The letter of `\m`, `\M`, `\y` or `\Y`.
    Boundary(char),
}

impl Piece {
    pub(super) fn is_optional(&self) -> bool {
        let least = self.quantifier.trim_start_matches('{').split([',', '}']).next();
        self.quantifier.starts_with(['*', '?']) || least.is_some_and(|n| n.parse() == Ok(0))
    }

    pub(super) fn is_empty_width(&self) -> bool {
        matches!(self.atom, Atom::Anchor(_) | Atom::Boundary(_))
    }
}

/// The alternatives of a pattern. `None` if it is malformed, or has a back reference or a lookaround.
pub(super) fn parse(mut pattern: &str) -> Option<Vec<Branch>> {
    branches(&mut pattern, 0).filter(|_| pattern.is_empty())
}

fn eat(rest: &mut &str, prefix: &str) -> bool {
    rest.strip_prefix(prefix).map(|after| *rest = after).is_some()
}

fn next(rest: &mut &str) -> Option<char> {
    let letter = rest.chars().next()?;
    *rest = &rest[letter.len_utf8()..];
    Some(letter)
}

fn branches(rest: &mut &str, depth: usize) -> Option<Vec<Branch>> {
    let mut branches = vec![Vec::new()];
    while !rest.is_empty() && !rest.starts_with(')') {
        if eat(rest, "|") {
            branches.push(Vec::new());
            continue;
        }
        let piece = Piece { atom: atom(rest, depth)?, quantifier: quantifier(rest)? };
        if piece.is_empty_width() && !piece.quantifier.is_empty() {
            return None;
        }
        branches.last_mut()?.push(piece);
    }
    Some(branches)
}

fn starts_bound(rest: &str) -> bool {
    rest.strip_prefix('{').is_some_and(|after| after.starts_with(|c: char| c.is_ascii_digit()))
}

fn quantifier(rest: &mut &str) -> Option<String> {
    let whole = *rest;
    if starts_bound(rest) {
        let (bounds, after) = rest[1..].split_once('}')?;
        let (least, most) = bounds.split_once(',').unwrap_or((bounds, ""));
        let least: u8 = least.parse().ok()?;
        if !most.is_empty() && most.parse::<u8>().ok()? < least {
            return None;
        }
        *rest = after;
    } else if !["*", "+", "?"].iter().any(|sign| eat(rest, sign)) {
        return Some(String::new());
    }
    eat(rest, "?");
    Some(whole[..whole.len() - rest.len()].to_owned())
}

fn atom(rest: &mut &str, depth: usize) -> Option<Atom> {
    if starts_bound(rest) {
        return None;
    }
    Some(match next(rest)? {
        '*' | '+' | '?' => return None,
        '.' => Atom::Any,
        '^' => Atom::Anchor("^"),
        '$' => Atom::Anchor("$"),
        '[' => class(rest)?,
        '\\' => escape(rest)?,
        '(' if depth < MAX_DEPTH => {
            let captures = !eat(rest, "?:");
            let branches = branches(rest, depth + 1).filter(|_| eat(rest, ")"))?;
            Atom::Group { branches, captures }
        }
        '(' => return None,
        letter => Atom::Letter(letter),
    })
}

fn escape(rest: &mut &str) -> Option<Atom> {
    let letter = next(rest)?;
    let class =
        |members: &str| Atom::Class { members: members.to_owned(), negated: letter.is_uppercase() };
    Some(match letter {
        'd' | 'D' => class("0-9"),
        's' | 'S' => class(SPACE),
        'w' | 'W' => class(WORD),
        'A' => Atom::Anchor(r"\A"),
        'Z' => Atom::Anchor(r"\z"),
        'm' | 'M' | 'y' | 'Y' => Atom::Boundary(letter),
        'b' => Atom::Letter('\x08'),
        'B' => Atom::Letter('\\'),
        'f' => Atom::Letter('\x0c'),
        'n' => Atom::Letter('\n'),
        'r' => Atom::Letter('\r'),
        't' => Atom::Letter('\t'),
        'v' => Atom::Letter('\x0b'),
        'u' => {
            let (digits, after) = rest.split_at_checked(4)?;
            *rest = after;
            Atom::Letter(char::from_u32(u32::from_str_radix(digits, 16).ok()?)?)
        }
        _ if letter.is_alphanumeric() => return None,
        _ => Atom::Letter(letter),
    })
}

fn class(rest: &mut &str) -> Option<Atom> {
    let (negated, mut members) = (eat(rest, "^"), String::new());
    while members.is_empty() || !eat(rest, "]") {
        match member(rest)? {
            Atom::Letter(first) if !rest.starts_with("-]") && eat(rest, "-") => match member(rest)?
            {
                Atom::Letter(last) if first <= last => {
                    members += &format!("{}-{}", escaped(first), escaped(last))
                }
                _ => return None,
            },
            Atom::Letter(letter) => members += &escaped(letter),
            Atom::Class { members: more, negated: false } => members += &more,
            _ => return None,
        }
    }
    Some(Atom::Class { members, negated })
}

fn member(rest: &mut &str) -> Option<Atom> {
    if eat(rest, "[:") {
        let (name, after) = rest.split_once(":]")?;
        *rest = after;
        let (_, members) = CLASSES.iter().find(|(each, _)| *each == name)?;
        return Some(Atom::Class { members: (*members).to_owned(), negated: false });
    }
    match next(rest)? {
        '[' if rest.starts_with(['.', '=']) => None,
        '\\' => escape(rest),
        letter => Some(Atom::Letter(letter)),
    }
}

/// The letter as it stands for itself, inside square brackets or outside.
pub(super) fn escaped(letter: char) -> String {
    match letter {
        _ if r"\.+*?()|[]{}^$-&~".contains(letter) => format!(r"\{letter}"),
        _ if letter.is_control() => format!(r"\x{{{:x}}}", u32::from(letter)),
        _ => letter.to_string(),
    }
}
