use super::named_enum;

pub const SNAPSHOT_MAX_AGE_MS: f64 = 24.0 * 60.0 * 60.0 * 1000.0;

named_enum!(Availability {
    Available = "available",
    Missing = "missing",
    Stale = "stale",
});

named_enum!(Freshness {
    Fresh = "fresh",
    Stale = "stale",
    Unknown = "unknown",
});

impl Availability {
    pub fn freshness(self) -> Freshness {
        match self {
            Self::Available => Freshness::Fresh,
            Self::Missing => Freshness::Unknown,
            Self::Stale => Freshness::Stale,
        }
    }
}

/// Judges a snapshot that exists. One from another sandbox, or from the future, is as useless as an old one.
pub fn assess(is_of_this_sandbox: bool, created_at: f64, now: f64) -> Availability {
    let is_recent = (0.0..=SNAPSHOT_MAX_AGE_MS).contains(&(now - created_at));
    if is_of_this_sandbox && is_recent { Availability::Available } else { Availability::Stale }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ends_of_the_age_bound_are_fresh() {
        for (age, expected) in [
            (0.0, Availability::Available),
            (SNAPSHOT_MAX_AGE_MS, Availability::Available),
            (SNAPSHOT_MAX_AGE_MS + 1.0, Availability::Stale),
            (-1.0, Availability::Stale),
            (f64::NAN, Availability::Stale),
        ] {
            assert_eq!(assess(true, 5.0, 5.0 + age), expected);
        }
        assert_eq!(assess(false, 5.0, 5.0), Availability::Stale);
    }
}
