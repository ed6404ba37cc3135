//! Cutting the supernodes into one stretch for each thread.
//!
//! A subtree's supernodes are consecutive and pull from no others. So the stretches are independent, but for the few
//! supernodes whose subtree straddles a cut. Those are the trunk, which waits for all stretches.

use super::symbolic::Symbolic;

/// Each stretch needs vectors as long as the whole system's, and each cut adds to the trunk.
const MOST_STRETCHES: usize = 8;

/// Lists of supernodes, each rising. No stretch is empty.
#[derive(Debug, PartialEq)]
pub(super) struct Plan {
    pub stretches: Vec<Vec<usize>>,
    pub trunk: Vec<usize>,
}

impl Plan {
    pub fn new(symbolic: &Symbolic, threads: usize) -> Self {
        let all = 0..symbolic.supernodes.len();
        if threads == 1 {
            return Self { stretches: Vec::new(), trunk: all.collect() };
        }
        let (mut lowest, mut work) = (Vec::new(), Vec::new());
        for s in all {
            let below = symbolic.updates.get(s).iter().map(|update| lowest[update.source as usize]);
            lowest.push(below.fold(s, usize::min));
            work.push((symbolic.pull_work(s) + symbolic.supernodes[s].own_work()) as f64);
        }
        Self::balanced(&lowest, &work, threads.min(MOST_STRETCHES))
    }

    /// Cuts the work evenly, moves to the trunk what straddles a cut, and cuts the rest again until nothing does.
    /// `lowest` has the first supernode of each subtree.
    fn balanced(lowest: &[usize], work: &[f64], count: usize) -> Self {
        let (mut rest, mut trunk) = (Vec::from_iter(0..work.len()), Vec::new());
        loop {
            let share = rest.iter().map(|&s| work[s]).sum::<f64>() / count as f64;
            let (mut stretches, mut done, before) = (Vec::<Vec<usize>>::new(), 0.0, trunk.len());
            let (mut first, mut cuts) = (0, 0);
            for &s in &rest {
                if done + work[s] / 2.0 >= share * cuts as f64 && cuts < count {
                    (first, cuts) = (s, cuts + 1);
                    stretches.push(Vec::new());
                }
                done += work[s];
                if lowest[s] < first { &mut trunk } else { &mut stretches[cuts - 1] }.push(s);
            }
            if trunk.len() == before {
                trunk.sort_unstable();
                return Self { stretches, trunk };
            }
            rest = stretches.concat();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_trunk_is_the_ancestors_of_a_cut() {
        // Node 5 is over the subtrees 0..=1 and 2..=4, and node 6 is over all.
        let plan = Plan::balanced(&[0, 0, 2, 3, 2, 0, 0], &[2.0, 1.0, 1.0, 1.0, 1.0, 9.0, 9.0], 2);
        assert_eq!(plan, Plan { stretches: vec![vec![0, 1], vec![2, 3, 4]], trunk: vec![5, 6] });
    }
}
