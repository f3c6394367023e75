// SPDX-License-Identifier: GPL-2.0

//! From counters to one number: scaling, and sums over terms, core types and runs.

/// A task's time on a core type and its event's time there come from two counters, started a moment apart. A difference
/// below this share of the time is not multiplexing.
const SKEW: f64 = 0.001;

/// How far a count can be trusted, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum State {
    Counted,
    /// It shared a counter, and is an estimate.
    Scaled,
    /// It leaves out a core type that lacks the event or never gave it a counter.
    Partial,
    NotCounted,
    NotSupported,
}

impl State {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Counted => "counted",
            Self::Scaled => "scaled",
            Self::Partial => "partial",
            Self::NotCounted => "not counted",
            Self::NotSupported => "not supported",
        }
    }
}

/// One counter at the end of a run.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    pub(super) count: f64,
    pub(super) enabled: f64,
    pub(super) running: f64,
    /// The share of the enabled time that was spent on CPUs of the counter's PMU.
    pub(super) presence: f64,
}

impl Reading {
    /// How long it should have run.
    fn due(&self) -> f64 {
        let due = self.enabled * self.presence;
        let skew = if self.presence < 1.0 {
            self.enabled * SKEW
        } else {
            0.0
        };
        if due - self.running > skew {
            due
        } else {
            self.running
        }
    }
}

/// What one core type adds to a count.
pub(super) struct Share {
    /// How much of the target was there, in any unit that the other shares have too.
    pub(super) weight: f64,
    /// For each term, its counters.
    pub(super) parts: Vec<Vec<Reading>>,
}

impl Share {
    /// The scaled sum of the terms and the least share of its time that one ran, if each ran.
    fn estimate(&self) -> Option<(f64, f64)> {
        let (mut sum, mut least) = (0.0, 1.0_f64);
        for readings in &self.parts {
            let ran = || readings.iter().filter(|reading| reading.running > 0.0);
            let due: f64 = readings.iter().map(Reading::due).sum();
            if due > 0.0 {
                ran().next()?;
                let scaled: f64 = ran()
                    .map(|reading| reading.count * (reading.due() / reading.running))
                    .sum();
                // The counters that never ran are taken to be like the rest.
                sum += scaled * (due / ran().map(Reading::due).sum::<f64>());
                least = least.min(ran().map(|reading| reading.running).sum::<f64>() / due);
            }
        }
        (!self.parts.is_empty()).then_some((sum, least))
    }
}

/// The result for one request.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Count {
    pub(super) state: State,
    pub(super) value: Option<f64>,
    /// The share of the time that it was counted.
    pub(super) share: f64,
    /// The standard error of a mean, as a share of it.
    pub(super) error: Option<f64>,
    /// Why it is not supported, unless the CPU simply lacks it.
    pub(super) cause: String,
}

impl Count {
    fn new(state: State, value: Option<f64>, share: f64) -> Self {
        Self {
            state,
            value,
            share,
            error: None,
            cause: String::new(),
        }
    }

    pub(super) fn not_supported(cause: &str) -> Self {
        Self {
            cause: cause.into(),
            ..Self::new(State::NotSupported, None, 0.0)
        }
    }

    /// Adds the core types, each scaled to the time that the target spent on it.
    pub(super) fn sum(shares: &[Share]) -> Self {
        let total: f64 = shares.iter().map(|share| share.weight).sum();
        let (mut state, mut value, mut counted) = (State::Counted, None, 0.0);
        for share in shares.iter().filter(|share| share.weight > 0.0) {
            match share.estimate() {
                Some((estimate, ran)) => {
                    *value.get_or_insert(0.0) += estimate;
                    counted += share.weight * ran;
                    state = state.max(if ran < 1.0 {
                        State::Scaled
                    } else {
                        State::Counted
                    });
                }
                None => state = State::Partial,
            }
        }
        match value {
            Some(_) => Self::new(state, value, counted / total),
            None => Self::new(State::NotCounted, None, 0.0),
        }
    }

    /// The mean of the runs that have a value. There must be a run.
    pub(super) fn mean(runs: &[Self]) -> Self {
        let values: Vec<_> = runs.iter().filter_map(|run| run.value).collect();
        if values.is_empty() {
            return runs[0].clone();
        }
        let worst = runs
            .iter()
            .map(|run| run.state)
            .fold(State::Counted, State::max);
        let share = runs.iter().map(|run| run.share).sum::<f64>() / runs.len() as f64;
        let (mean, error) = mean_and_error(&values);
        Self {
            error,
            ..Self::new(worst.min(State::Partial), Some(mean), share)
        }
    }
}

/// The mean, and for several values its standard error as a share of it.
pub(super) fn mean_and_error(values: &[f64]) -> (f64, Option<f64>) {
    let n = values.len() as f64;
    let mean = values.iter().sum::<f64>() / n;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    let error = (squares / (n - 1.0) / n).sqrt() / mean;
    (mean, error.is_finite().then_some(error))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A task that ran for 1000 ns, `presence` of them on this core type; a count and a running time for each term.
    fn share(presence: f64, terms: &[(f64, f64)]) -> Share {
        let reading = |&(count, running)| {
            vec![Reading {
                count,
                enabled: 1000.0,
                running,
                presence,
            }]
        };
        Share {
            weight: presence,
            parts: terms.iter().map(reading).collect(),
        }
    }

    fn sum(shares: &[Share]) -> (State, Option<f64>, f64) {
        let count = Count::sum(shares);
        (count.state, count.value, count.share)
    }

    #[test]
    fn core_types_add_up_without_scaling() {
        let shares = [share(0.25, &[(70.0, 250.0)]), share(0.75, &[(30.0, 750.0)])];
        assert_eq!(sum(&shares), (State::Counted, Some(100.0), 1.0));
    }

    #[test]
    fn a_multiplexed_core_type_is_scaled_to_its_own_time() {
        let shares = [share(0.5, &[(70.0, 500.0)]), share(0.5, &[(30.0, 250.0)])];
        assert_eq!(sum(&shares), (State::Scaled, Some(130.0), 0.75));
    }

    #[test]
    fn a_core_type_that_lacks_the_event_matters_only_if_it_was_used() {
        let on = |p: f64| sum(&[share(p, &[(8.0 * p, 1000.0 * p)]), share(1.0 - p, &[])]);
        assert_eq!(on(1.0), (State::Counted, Some(8.0), 1.0));
        assert_eq!(on(0.25), (State::Partial, Some(2.0), 0.25));
        assert_eq!(on(0.0), (State::NotCounted, None, 0.0));
    }

    #[test]
    fn each_term_is_scaled_by_itself_and_none_may_be_left_out() {
        assert_eq!(
            sum(&[share(1.0, &[(10.0, 500.0), (1.0, 250.0)])]),
            (State::Scaled, Some(24.0), 0.25)
        );
        assert_eq!(
            sum(&[share(1.0, &[(0.0, 1000.0), (0.0, 0.0)])]),
            (State::NotCounted, None, 0.0)
        );
    }

    #[test]
    fn a_cpu_that_never_ran_the_event_is_not_taken_for_zero() {
        let mut cpus = share(1.0, &[(10.0, 1000.0), (0.0, 0.0)]);
        cpus.parts = vec![cpus.parts.concat()];
        assert_eq!(sum(&[cpus]), (State::Scaled, Some(20.0), 0.5));
    }

    #[test]
    fn the_error_is_that_of_the_mean() {
        assert_eq!(mean_and_error(&[9.0, 11.0]), (10.0, Some(0.1)));
        assert_eq!(mean_and_error(&[9.0]), (9.0, None));
    }
}
