//! Cutting the supernodes into one stretch for each thread.
//!
//! A subtree's supernodes are consecutive and pull from no others. So stretches of whole subtrees are independent.
//! The supernodes above them are the trunk, which waits for all stretches and whose large blocks the threads share.

use super::symbolic::Symbolic;

/// Each stretch needs vectors as long as the whole system's, and each cut adds to the trunk.
pub(super) const MOST_STRETCHES: usize = 8;
/// The time that the threads take for the trunk, as a share of one thread's: they share only part of it.
const TRUNK_TIME: f64 = 0.7;
/// Each plan that is tried allows subtrees of this share of the last one's work, down to a fiftieth of the whole.
const SHRINKING: f64 = 0.8;
const STEPS: i32 = 19;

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
            return Self::alone(all.len());
        }
        let (mut lowest, mut work) = (Vec::new(), Vec::new());
        for s in all {
            let below = symbolic.updates.get(s).iter().map(|update| lowest[update.source as usize]);
            lowest.push(below.fold(s, usize::min));
            work.push((symbolic.pull_work(s) + symbolic.supernodes[s].own_work()) as f64);
        }
        Self::quickest(&lowest, &work, threads.min(MOST_STRETCHES))
    }

    fn alone(supernodes: usize) -> Self {
        Self { stretches: Vec::new(), trunk: (0..supernodes).collect() }
    }

    /// The quickest of the plans whose subtrees are ever smaller. `lowest` has the first supernode of each subtree.
    fn quickest(lowest: &[usize], work: &[f64], count: usize) -> Self {
        let mut before = vec![0.0];
        work.iter().enumerate().for_each(|(s, work)| before.push(before[s] + work));
        let sum = |nodes: &Vec<usize>| nodes.iter().map(|&s| work[s]).sum::<f64>();
        let (mut best, mut least) = (Self::alone(work.len()), f64::INFINITY);
        for step in 0..STEPS {
            let plan = Self::cut(lowest, &before, before[work.len()] * SHRINKING.powi(step), count);
            let time = TRUNK_TIME * sum(&plan.trunk) + plan.stretches.iter().map(sum).fold(0.0, f64::max);
            if plan.stretches.len() > 1 && time < least {
                (best, least) = (plan, time);
            }
        }
        best
    }

    /// Deals out the subtrees of at most the `largest` work, in order. `before` has the work before each supernode.
    fn cut(lowest: &[usize], before: &[f64], largest: f64, count: usize) -> Self {
        let (mut subtrees, mut trunk, mut end) = (Vec::new(), Vec::new(), lowest.len());
        while let Some(root) = end.checked_sub(1) {
            let work = before[end] - before[lowest[root]];
            if work > largest {
                trunk.push(root);
                end = root;
            } else {
                subtrees.push((lowest[root]..end, work));
                end = lowest[root];
            }
        }
        let share = subtrees.iter().map(|subtree| subtree.1).sum::<f64>() / count as f64;
        let (mut stretches, mut done) = (vec![Vec::new(); count], 0.0);
        for (nodes, work) in subtrees.into_iter().rev() {
            stretches[(((done + work / 2.0) / share) as usize).min(count - 1)].extend(nodes);
            done += work;
        }
        stretches.retain(|stretch| !stretch.is_empty());
        trunk.reverse();
        Self { stretches, trunk }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heavy_subtree_gives_its_root_to_the_trunk() {
        // Node 2 is over 0 and 1, and node 4 is over 2 and 3.
        let plan = Plan::quickest(&[0, 1, 0, 3, 0], &[5.0, 4.0, 6.0, 1.0, 9.0], 2);
        assert_eq!(plan, Plan { stretches: vec![vec![0], vec![1, 3]], trunk: vec![2, 4] });
    }

    #[test]
    fn chains_stay_whole() {
        let sizes = |chains: &[usize], threads| {
            let mut lowest = Vec::new();
            chains.iter().for_each(|&length| lowest.resize(lowest.len() + length, lowest.len()));
            let plan = Plan::quickest(&lowest, &vec![1.0; lowest.len()], threads);
            (Vec::from_iter(plan.stretches.iter().map(Vec::len)), plan.trunk.len())
        };
        assert_eq!(sizes(&[98, 102], 2), (vec![98, 102], 0));
        assert_eq!(sizes(&[100; 4], 8), (vec![100; 4], 0));
        assert_eq!(sizes(&[100], 2), (vec![], 100));
        assert_eq!(sizes(&[], 2), (vec![], 0));
    }
}
