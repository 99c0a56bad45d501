//! Proposes the messages that are worth reading, from what the index knows: which hold a stem.

/// A question is scored by this many terms at most, the rarest.
pub const MAX_TERMS: usize = u32::BITS as usize;

/// The messages that hold any term, by id, each with a bit for each term that it holds.
#[derive(Default)]
pub struct Holders(Vec<(i64, u32)>);

impl Holders {
    pub fn add(&mut self, term: usize, ids: &[i64]) {
        self.0.extend(ids.iter().map(|&id| (id, 1 << term)));
        // This sort finds the runs that are in order already.
        self.0.sort_by_key(|&(id, _)| id);
        self.0.dedup_by(|next, kept| {
            let is_same = next.0 == kept.0;
            if is_same {
                kept.1 |= next.1;
            }
            is_same
        });
    }

    pub fn has(&self, id: i64) -> bool {
        self.terms_of(id) != 0
    }

    fn terms_of(&self, id: i64) -> u32 {
        self.0
            .binary_search_by_key(&id, |&(id, _)| id)
            .map_or(0, |at| self.0[at].1)
    }

    /// Keeps those whose terms' rarities, added up, pass a test.
    pub fn retain(&mut self, rarities: &[f64], passes: impl Fn(f64) -> bool) {
        self.0
            .retain(|&(_, terms)| passes(bits(terms).map(|term| rarities[term]).sum()));
    }

    /// The `limit` most promising, the newer first among equals. Ids mostly follow the order of a
    /// conversation, so the terms of the ids beside one count too.
    pub fn best(&self, rarities: &[f64], limit: usize) -> Vec<i64> {
        let worth = |terms: u32| bits(terms).map(|term| rarities[term]).sum::<f64>();
        let promise = |at: usize| {
            let (id, own) = self.0[at];
            let around = self.0[at.saturating_sub(1)..].iter().take(3);
            let near = around
                .filter(|(other, _)| other.abs_diff(id) == 1)
                .fold(0, |all, (_, terms)| all | terms);
            ((worth(own) + worth(near & !own) / 2.0) as f32, id)
        };
        let mut all: Vec<_> = (0..self.0.len()).map(promise).collect();
        let better = |a: &(f32, i64), b: &(f32, i64)| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1));
        if all.len() > limit {
            all.select_nth_unstable_by(limit, better);
            all.truncate(limit);
        }
        all.sort_by(better);
        all.into_iter().map(|(_, id)| id).collect()
    }

    /// For each of `terms`, how many of these messages hold it.
    pub fn among(&self, ids: &[i64], terms: usize) -> Vec<f32> {
        let mut counts = vec![0.0; terms];
        for &id in ids {
            for term in bits(self.terms_of(id)) {
                counts[term] += 1.0;
            }
        }
        counts
    }
}

fn bits(mut set: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then_some(set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(lowest)
    })
}
