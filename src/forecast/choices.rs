//! What a real upgrade leaves to chance, or what cannot be known beforehand.

use fastrand::Rng;

/// How a run ranks the nodes that a pod fits on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ranking {
    /// Away from the workload's other pods, and then the emptiest, as by default in Kubernetes.
    Spread,
    Fullest,
    /// The node that is drained soonest.
    NextToDrain,
    Random,
}

#[derive(Clone)]
pub struct Choices {
    pub surge: u32,
    pub ranking: Ranking,
    /// Whether each replacement is placed before the next eviction, and not after all that are allowed.
    pub evicts_singly: bool,
    /// Whether Pending pods reach a fresh node before its DaemonSet pods do.
    pub daemons_come_last: bool,
    /// Whether the replacement of a pod that is not Ready becomes Ready.
    pub unready_recover: bool,
    /// Whether a pod that is Pending today although it seems to fit stays so.
    pub pending_stay: bool,
    /// Whether to work out why each pod is stuck.
    pub diagnoses: bool,
    /// It is seeded, so that the same input gives the same forecast. `None` keeps things in order.
    rng: Option<Rng>,
}

impl Choices {
    /// Those that the verdict comes from.
    pub fn likeliest(surge: u32) -> Self {
        Self {
            diagnoses: true,
            ..Self::usual(surge)
        }
    }

    pub fn usual(surge: u32) -> Self {
        Self {
            surge,
            ranking: Ranking::Spread,
            evicts_singly: false,
            daemons_come_last: false,
            unready_recover: false,
            pending_stay: false,
            diagnoses: false,
            rng: None,
        }
    }

    /// Other ways to break the ties. The first few are the ones most likely to end otherwise.
    pub fn shuffled(surge: u32, number: u64) -> Self {
        const RANKINGS: [Ranking; 6] = [
            Ranking::Fullest,
            Ranking::NextToDrain,
            Ranking::Random,
            Ranking::Spread,
            Ranking::Random,
            Ranking::Random,
        ];
        let (turn, position) = (
            number / RANKINGS.len() as u64,
            number as usize % RANKINGS.len(),
        );
        Self {
            ranking: RANKINGS[position],
            evicts_singly: turn % 2 == 1,
            daemons_come_last: number % 5 == 2,
            rng: Some(Rng::with_seed(number)),
            ..Self::usual(surge)
        }
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        if let Some(rng) = &mut self.rng {
            rng.shuffle(items);
        }
    }
}
