//! What a subject is expected to reach, and whether it did.

use std::fmt;

#[derive(Clone, Copy)]
pub enum Target {
    /// The rival costs at least this many times as much as the subject.
    Beats(Rival, f64),
    /// The subject costs at most this many times as much as the rival.
    Within(Rival, f64),
    /// The subject's figure is no higher than this.
    AtMost(f64),
}

#[derive(Clone, Copy)]
pub enum Rival {
    BestPeer,
    Peer(&'static str),
}

/// The median of each peer that was measured, by name.
pub type Medians = [(&'static str, f64)];

#[derive(Debug, PartialEq)]
pub struct Verdict {
    /// A ratio if there is a rival, else the subject's own figure.
    pub measured: f64,
    pub rival: Option<&'static str>,
    pub holds: bool,
}

impl Target {
    pub const LEVEL_WITH_BEST: Self = Self::Beats(Rival::BestPeer, 1.0);

    /// Returns `None` if it cannot be told without the peers that were left out.
    pub fn judge(self, subject: f64, peers: &Medians, has_all_peers: bool) -> Option<Verdict> {
        let (rival, name, measured, holds) = match self {
            Self::AtMost(limit) => {
                return Some(Verdict { measured: subject, rival: None, holds: subject <= limit });
            }
            Self::Beats(rival, factor) => {
                let (name, cost) = rival.among(peers)?;
                (rival, name, cost / subject, cost >= subject * factor)
            }
            Self::Within(rival, factor) => {
                let (name, cost) = rival.among(peers)?;
                (rival, name, subject / cost, subject <= cost * factor)
            }
        };
        // One peer is enough to miss the target, but it takes all of them to meet it.
        let is_certain = !holds || has_all_peers || matches!(rival, Rival::Peer(_));
        is_certain.then_some(Verdict { measured, rival: Some(name), holds })
    }
}

impl Rival {
    fn among(self, peers: &Medians) -> Option<(&'static str, f64)> {
        let mut peers = peers.iter().copied();
        match self {
            Self::BestPeer => peers.min_by(|a, b| a.1.total_cmp(&b.1)),
            Self::Peer(wanted) => peers.find(|(name, _)| *name == wanted),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Beats(rival, 1.0) => write!(f, "level with {rival}"),
            Self::Beats(rival, factor) => write!(f, "{factor}× better than {rival}"),
            Self::Within(rival, factor) => write!(f, "within {factor}× of {rival}"),
            Self::AtMost(limit) => write!(f, "at most {limit}"),
        }
    }
}

impl fmt::Display for Rival {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::BestPeer => "the best peer",
            Self::Peer(name) => name,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PEERS: &Medians = &[("slow", 100.0), ("quick", 40.0)];

    fn holds(target: Target, subject: f64, has_all_peers: bool) -> Option<bool> {
        target.judge(subject, PEERS, has_all_peers).map(|verdict| verdict.holds)
    }

    #[test]
    fn the_best_peer_is_the_cheapest() {
        let verdict = Target::Beats(Rival::BestPeer, 2.0).judge(10.0, PEERS, true);
        assert_eq!(verdict, Some(Verdict { measured: 4.0, rival: Some("quick"), holds: true }));
    }

    #[test]
    fn each_target_holds_up_to_its_bound_and_no_further() {
        for (target, bound) in [
            (Target::Beats(Rival::Peer("slow"), 4.0), 25.0),
            (Target::Within(Rival::Peer("quick"), 1.5), 60.0),
            (Target::AtMost(0.0), 0.0),
        ] {
            assert_eq!(holds(target, bound, true), Some(true), "{target}");
            assert_eq!(holds(target, bound + 0.1, true), Some(false), "{target}");
        }
    }

    #[test]
    fn a_target_is_never_met_by_leaving_peers_out() {
        assert_eq!(holds(Target::LEVEL_WITH_BEST, 1.0, false), None);
        assert_eq!(holds(Target::LEVEL_WITH_BEST, 50.0, false), Some(false));
        assert_eq!(holds(Target::Beats(Rival::Peer("absent"), 1.0), 1.0, false), None);
    }
}
