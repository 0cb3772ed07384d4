//! Random parameters for the TPC-H queries, from the ranges that the benchmark allows.

use fastrand::Rng;
use itertools::Itertools;
use tpchgen::distribution::{Distribution, Distributions};

/// Parameters for [`query_with`](super::query_with), for data at scale factor `scale`.
pub fn random_parameters(number: usize, scale: f64, random: &mut Rng) -> String {
    let words = Distributions::static_default();
    let mut other = random.fork();
    let mut pick = |from: &Distribution, count| {
        other.choose_multiple(from.get_values(), count).into_iter().join(",")
    };
    let mut word = |position| {
        let name = words.part_types().get_values()[random.usize(..words.part_types().size())];
        name.split(' ').collect_vec()[position..].join(" ")
    };
    let (kind, finish, metal) = (word(0), word(0), word(2));
    let finish = finish.rsplit_once(' ').map_or("", |(start, _)| start).to_owned();
    let mut brand = || format!("Brand#{}{}", random.u8(1..=5), random.u8(1..=5));
    let brands = [brand(), brand(), brand()];
    let year = format!("{}-01-01", random.u16(1993..=1997));
    let month = format!("{}-{:02}-01", random.u16(1993..=1996), random.u8(1..=12));
    match number {
        1 => random.u8(60..=120).to_string(),
        2 => format!("{},{metal},{}", random.u8(1..=50), pick(words.regions(), 1)),
        3 => format!("{},1995-03-{:02}", pick(words.market_segments(), 1), random.u8(1..=31)),
        4 | 10 | 14 | 15 => month,
        5 => format!("{},{year}", pick(words.regions(), 1)),
        6 => format!("{year},0.0{},{}", random.u8(2..=9), random.u8(24..=25)),
        7 => pick(words.nations(), 2),
        8 => format!("{},{},{kind}", pick(words.nations(), 1), pick(words.regions(), 1)),
        9 => pick(words.part_colors(), 1),
        11 => format!("{},{:.6}", pick(words.nations(), 1), 0.0001 / scale),
        12 => format!("{},{year}", pick(words.ship_modes(), 2)),
        13 => {
            let first = ["special", "pending", "unusual", "express"][random.usize(..4)];
            format!(
                "{first},{}",
                ["packages", "requests", "accounts", "deposits"][random.usize(..4)]
            )
        }
        16 => {
            format!("{},{finish},{}", brands[0], random.choose_multiple(1..=50, 8).iter().join(","))
        }
        17 => format!("{},{}", brands[0], pick(words.part_containers(), 1)),
        18 => random.u16(290..=315).to_string(),
        19 => format!(
            "{},{},{},{}",
            brands.join(","),
            random.u8(1..=10),
            random.u8(10..=20),
            random.u8(20..=30)
        ),
        20 => format!("{},{year},{}", pick(words.part_colors(), 1), pick(words.nations(), 1)),
        21 => pick(words.nations(), 1),
        _ => random.choose_multiple(10..=34, 7).iter().join(","),
    }
}
