//! The forecast, admission and headroom, on exact times.

use crate::phase::Phase;

use super::*;

const US: u64 = 1_000;
const MS: u64 = 1_000_000;
const PERIOD: u64 = 16 * MS;

fn update() -> StageIndex {
    StageIndex::of(Phase::Update)
}

/// Ticks at each of `starts`, with an `Update` that needs workers from 1 ms to 3 ms into the frame.
fn ticked(starts: impl IntoIterator<Item = u64>, demand: Demand) -> Forecaster {
    let mut forecaster = Forecaster::default();
    for start in starts {
        forecaster.begin_frame(start, None);
        forecaster.note(update(), start + MS, start + 3 * MS, demand);
    }
    forecaster
}

fn steady(demand: Demand) -> Forecaster {
    ticked((0..10).map(|frame| frame * PERIOD), demand)
}

/// The outlook after the last frame of [`steady`]. The next demand is at 161 ms.
fn between_frames() -> Outlook {
    steady(Demand::AtStart).outlook(147 * MS, update().next())
}

#[test]
fn the_next_demand_follows_the_hosts_cadence() {
    let outlook = between_frames();
    assert_eq!((outlook.demand_at, outlook.gap), (161 * MS, PERIOD));
    assert_eq!(steady(Demand::Throughout).outlook(147 * MS, update().next()).gap, 14 * MS);
}

#[test]
fn one_hitch_does_not_move_the_cadence() {
    let hitched = ticked([0, 16, 32, 48, 64, 500].map(|start| start * MS), Demand::AtStart);
    let outlook = hitched.outlook(503 * MS, update().next());
    assert_eq!((outlook.demand_at, outlook.lead), (517 * MS, between_frames().lead));
}

#[test]
fn one_late_stage_does_not_leave_the_next_unguarded() {
    let mut forecaster = steady(Demand::AtStart);
    forecaster.begin_frame(160 * MS, None);
    forecaster.note(update(), 169 * MS, 171 * MS, Demand::AtStart);
    assert_eq!(forecaster.outlook(171 * MS, update().next()).demand_at, 177 * MS);
}

#[test]
fn a_stage_that_lasts_is_guarded_to_its_end() {
    let mut forecaster = Forecaster::default();
    forecaster.begin_frame(0, Some((PERIOD, PERIOD)));
    forecaster.note(update(), 0, 10 * MS, Demand::Throughout);
    forecaster.begin_frame(PERIOD, Some((2 * PERIOD, PERIOD)));
    let outlook = forecaster.outlook(PERIOD, update());
    assert_eq!(outlook.admit(PERIOD + 9 * MS, Prediction::exactly(MS), 0), Admission::Defer);
}

#[test]
fn nothing_is_forecast_without_a_cadence_or_a_demand() {
    let is_blank = |it: Forecaster| it.outlook(0, update().next()) == Outlook::default();
    assert!(is_blank(steady(Demand::None)));
    assert!(is_blank(ticked([0, PERIOD], Demand::AtStart)));
    for period in [100 * US, 2000 * MS] {
        assert!(is_blank(ticked((0..10).map(|frame| frame * period), Demand::AtStart)));
    }
    let mut calmed = steady(Demand::AtStart);
    (10..18).for_each(|frame| calmed.begin_frame(frame * PERIOD, None));
    assert!(is_blank(calmed));
}

#[test]
fn a_slice_starts_only_if_it_ends_in_time() {
    let (outlook, slice) = (between_frames(), Prediction { typical: MS, longest: 2 * MS });
    let last_start = outlook.clear_by() - 2 * MS;
    assert_eq!(outlook.admit(last_start, slice, 0), Admission::Run);
    assert_eq!(outlook.admit(last_start + 1, slice, 0), Admission::Defer);
}

#[test]
fn a_host_that_stops_holds_slices_back_for_a_quarter_of_a_period() {
    let (outlook, slice) = (between_frames(), Prediction::exactly(MS));
    assert_eq!(outlook.admit(165 * MS - 1, slice, 0), Admission::Defer);
    assert_eq!(outlook.admit(165 * MS, slice, 0), Admission::Run);
}

#[test]
fn a_slice_of_unknown_length_starts_in_the_first_half_of_the_gap() {
    let outlook = Outlook::of_gap(10 * MS, 10 * MS);
    assert_eq!(outlook.admit(5 * MS, Prediction::UNKNOWN, 0), Admission::Run);
    assert_eq!(outlook.admit(5 * MS + 1, Prediction::UNKNOWN, 0), Admission::Defer);
}

#[test]
fn a_slice_is_not_put_off_for_ever() {
    let outlook = Outlook::of_gap(10 * MS, 10 * MS);
    let judged =
        |typical, frames| outlook.admit(8 * MS, Prediction { typical, longest: 99 * MS }, frames);
    assert_eq!([1, 2].map(|frames| judged(MS, frames)), [Admission::Defer, Admission::Run]);
    assert_eq!([2, 3].map(|n| judged(5 * MS, n)), [Admission::Defer, Admission::Oversized]);
    assert_eq!(judged(10 * MS + 1, 0), Admission::Oversized);
}

fn headroom_after(frames: impl IntoIterator<Item = f32>) -> Headroom {
    (1..).zip(frames).fold(Headroom::default(), |sum, (index, latest)| sum.after(index, latest))
}

#[test]
fn headroom_follows_a_steady_decline() {
    let headroom = headroom_after((0..=150).map(|frame| 0.9 - 0.004 * frame as f32));
    assert!((headroom.trend + 0.004).abs() < 1e-5, "{headroom:?}");
    assert!((headroom.in_frames(7) - headroom.latest).abs() < 1e-3, "{headroom:?}");
}

#[test]
fn one_stall_moves_the_average_headroom_a_bounded_way() {
    let headroom = headroom_after([1.0, 1.0, -500.0]);
    assert_eq!((headroom.latest, headroom.average), (-500.0, 0.75));
}
