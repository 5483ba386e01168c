//! Dividing the inputs among several runs.

use std::str::FromStr;

/// One of several equal parts of the inputs.
#[derive(Clone, Copy)]
pub struct Shard {
    number: usize,
    count: usize,
}

impl Shard {
    pub fn is_whole(self) -> bool {
        self.count == 1
    }

    /// Inputs go to the shards round-robin, which spreads a folder of large photos over them all.
    pub fn holds(self, index: usize) -> bool {
        index % self.count + 1 == self.number
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parsed = text.split_once('/').and_then(|(number, count)| {
            Some(Self { number: number.parse().ok()?, count: count.parse().ok()? })
        });
        parsed
            .filter(|it| (1..=it.count).contains(&it.number))
            .ok_or("expected I/N, with I from 1 to N")
    }
}
