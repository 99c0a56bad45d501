//! All token arithmetic: the estimate, and the room that a hook's text must fit in.

/// Weights are twelfths of a token, so that the costs of parts add up exactly.
const TWELFTHS: u64 = 12;

fn weight(text: &str) -> u64 {
    let of_byte = |byte: u8| match byte {
        b'a'..=b'z' | b' ' => 4,
        0x80.. => 6,
        b'A'..=b'Z' => 9,
        _ => 12,
    };
    text.bytes().map(of_byte).sum()
}

/// Estimated tokens of a text. It errs on the high side.
pub fn estimate(text: &str) -> u64 {
    weight(text).div_ceil(TWELFTHS)
}

/// A rough figure for a transcript that records no usage: four bytes a token.
pub fn from_file_size(bytes: u64) -> u64 {
    bytes / 4
}

/// How much text a host takes from one hook.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SizeLimit {
    Utf16Units(u64),
    Bytes(u64),
    /// Bytes, counted after the host has turned `<` and `>` into entities.
    EscapedBytes(u64),
}

/// What a text takes from a [`Room`], under both caps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    twelfths: u64,
    size: u64,
}

impl Cost {
    pub fn tokens(self) -> u64 {
        self.twelfths.div_ceil(TWELFTHS)
    }
}

impl std::ops::Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            twelfths: self.twelfths + other.twelfths,
            size: self.size + other.size,
        }
    }
}

/// What is left of the token budget and of the host's size limit.
#[derive(Clone, Copy, Debug)]
pub struct Room {
    left: Cost,
    limit: SizeLimit,
}

impl Room {
    pub fn new(budget: u64, limit: SizeLimit) -> Self {
        let (SizeLimit::Utf16Units(size) | SizeLimit::Bytes(size) | SizeLimit::EscapedBytes(size)) =
            limit;
        Self {
            left: Cost {
                twelfths: budget.saturating_mul(TWELFTHS),
                size,
            },
            limit,
        }
    }

    /// The cost of `text` as a line, its line break included.
    pub fn cost(&self, text: &str) -> Cost {
        let mut twelfths = weight(text) + weight("\n");
        let bytes = text.len() as u64 + 1;
        let size = match self.limit {
            SizeLimit::Utf16Units(_) if !text.is_ascii() => text.encode_utf16().count() as u64 + 1,
            SizeLimit::Utf16Units(_) | SizeLimit::Bytes(_) => bytes,
            SizeLimit::EscapedBytes(_) => {
                let angles = text
                    .bytes()
                    .filter(|byte| matches!(byte, b'<' | b'>'))
                    .count() as u64;
                twelfths += angles * (weight("&lt;") - weight("<"));
                bytes + angles * 3
            }
        };
        Cost { twelfths, size }
    }

    pub fn fits(&self, cost: Cost) -> bool {
        cost.twelfths <= self.left.twelfths && cost.size <= self.left.size
    }

    /// Charges `cost`, or refuses it whole.
    pub fn take(&mut self, cost: Cost) -> bool {
        let fits = self.fits(cost);
        if fits {
            self.left.twelfths -= cost.twelfths;
            self.left.size -= cost.size;
        }
        fits
    }

    /// Charges a line, or refuses it whole.
    pub fn take_line(&mut self, text: &str) -> bool {
        self.take(self.cost(text))
    }

    /// Returns a cost that was taken before.
    pub fn give_back(&mut self, cost: Cost) {
        self.left = self.left + cost;
    }

    /// A room of `percent` of what is left here.
    pub fn share(&self, percent: u64) -> Self {
        let part = |whole: u64| (u128::from(whole) * u128::from(percent) / 100) as u64;
        Self {
            left: Cost {
                twelfths: part(self.left.twelfths),
                size: part(self.left.size),
            },
            ..*self
        }
    }

    /// This room without the tokens of another. The size limit is each hook's own, and stays.
    pub fn less(mut self, other: Self) -> Self {
        self.left.twelfths = self.left.twelfths.saturating_sub(other.left.twelfths);
        self
    }

    /// This room, held to at most `tokens`.
    pub fn at_most(mut self, tokens: u64) -> Self {
        self.left.twelfths = self.left.twelfths.min(tokens.saturating_mul(TWELFTHS));
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_class_of_byte_has_its_weight() {
        assert_eq!(
            ["ab c d", "ABCD", "1.2", "決定"].map(estimate),
            [2, 3, 3, 3]
        );
    }

    #[test]
    fn a_line_is_charged_in_the_unit_of_the_host() {
        let fits = |limit, text| Room::new(100, limit).take_line(text);
        assert!(fits(SizeLimit::Utf16Units(3), "😀") && !fits(SizeLimit::Utf16Units(3), "😀é"));
        assert!(fits(SizeLimit::Bytes(5), "😀") && !fits(SizeLimit::Bytes(4), "😀"));
        assert!(fits(SizeLimit::EscapedBytes(5), "<") && !fits(SizeLimit::EscapedBytes(4), "<"));
    }

    #[test]
    fn a_refused_line_costs_nothing() {
        let mut room = Room::new(2, SizeLimit::Bytes(100));
        assert!(!room.take_line("abcd"));
        assert!(room.take_line("abc"));
        assert!(!room.take_line(""));
    }
}
