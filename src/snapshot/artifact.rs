//! A thread's artifacts.

/// Where an artifact's bytes are if its record does not say.
pub fn default_source_key(run_id: &str, artifact_id: &str) -> String {
    ["artifacts", run_id, artifact_id].join("/")
}

/// The indexes of artifacts, oldest first and then by their ids' bytes. One with no time comes last.
pub fn order(created_at: &[f64], ids: &[String]) -> Vec<usize> {
    let time = |index: usize| if created_at[index].is_nan() { f64::INFINITY } else { created_at[index] + 0.0 };
    let mut order: Vec<usize> = (0..ids.len().min(created_at.len())).collect();
    super::sort_indexes(&mut order, &|left, right| time(left).total_cmp(&time(right)).then(ids[left].cmp(&ids[right])));
    order
}

#[cfg(test)]
mod tests {
    #[test]
    fn ties_go_by_id_and_then_by_position() {
        let ids = ["a", "\u{10000}", "\u{e000}", "z", "z"].map(String::from);
        assert_eq!(super::order(&[f64::NAN, -0.0, 0.0, -1.0, -1.0], &ids), [3, 4, 2, 1, 0]);
    }
}
