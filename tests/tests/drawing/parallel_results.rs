//! Parallel calls against the same work on one thread.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fastrand::Rng;
use framebeat::prelude::*;
use framebeat_tests::*;

/// Runs `body` with seeded lists of many lengths, at each worker count.
fn for_many_lists(body: fn(&mut Rng, Vec<u32>)) {
    at_each_worker_count(move |workers| {
        executor(workers).block_on(async {
            for seed in 0..60 {
                let mut random = Rng::with_seed(seed);
                let len = if seed < 6 { seed as usize } else { random.usize(..2 << (seed % 14)) };
                let items = Vec::from_iter((0..len).map(|_| random.u32(..)));
                in_case(("seed", seed), || body(&mut random, items));
            }
        });
    });
}

/// Now and then it gives up its core, so that shares are uneven and other threads get to help.
fn digest(index: usize, item: u32) -> u32 {
    if item.is_multiple_of(2048) {
        std::thread::yield_now();
    }
    item.rotate_left(7).wrapping_add(index as u32)
}

fn digests(items: &[u32]) -> Vec<u32> {
    items.iter().enumerate().map(|(index, &item)| digest(index, item)).collect()
}

#[test]
fn for_each_visits_each_item_once_with_its_index() {
    for_many_lists(|_, items| {
        let sums = Vec::from_iter(items.iter().map(|_| AtomicUsize::new(0)));
        parallel::for_each(&items, |index, &item| {
            sums[index].fetch_add(digest(index, item) as usize, Relaxed);
        });
        assert!(sums.into_iter().map(|sum| sum.into_inner() as u32).eq(digests(&items)));
    });
}

#[test]
fn for_each_mut_changes_each_item_once() {
    for_many_lists(|_, mut items| {
        let expected = digests(&items);
        parallel::for_each_mut(&mut items, |index, item| *item = digest(index, *item));
        assert!(items == expected);
    });
}

#[test]
fn for_chunks_mut_cuts_as_chunks_mut_does() {
    for_many_lists(|random, items| {
        let (total, expected) = (items.len(), digests(&items));
        for len in [1, random.usize(1..50), total.max(1), total + 1, usize::MAX] {
            let mut items = items.clone();
            parallel::for_chunks_mut(&mut items, len, |offset, chunk| {
                assert_eq!((offset % len, chunk.len()), (0, len.min(total - offset)));
                (offset..).zip(chunk).for_each(|(index, item)| *item = digest(index, *item));
            });
            assert!(items == expected, "chunks of {len}");
        }
    });
}

#[test]
fn map_reduce_keeps_the_order_of_its_operands() {
    for_many_lists(|_, items| {
        let joined = parallel::map_reduce(
            &items,
            |index, &item| vec![digest(index, item)],
            |mut low, high| {
                low.extend(high);
                low
            },
        );
        assert!(joined == (!items.is_empty()).then(|| digests(&items)));
    });
}

#[test]
fn a_floating_point_sum_has_the_same_bits_at_every_worker_count_and_in_every_run() {
    watchdog(|| {
        let mut random = Rng::with_seed(1);
        for len in [3, 100, 1000, 50_000] {
            let mut any_size = || (random.f32() - 0.5) * 2_f32.powi(random.i32(-8..8));
            let items = Vec::from_iter((0..len).map(|_| any_size()));
            let sum = || {
                let map = |index, &item: &f32| {
                    digest(0, index as u32);
                    item
                };
                parallel::map_reduce(&items, map, |a, b| a + b).unwrap().to_bits()
            };
            let sums =
                WORKER_COUNTS.map(|n| executor(n).block_on(async { [(); 5].map(|()| sum()) }));
            assert_eq!(sums, [[sums[0][0]; 5]; 4], "{len} items");
            let exact: f64 = items.iter().copied().map(f64::from).sum();
            assert!((f64::from(f32::from_bits(sums[0][0])) - exact).abs() < 0.1);
        }
    });
}

#[test]
fn a_quicksort_on_join_sorts() {
    fn quicksort(items: &mut [u32]) {
        if items.len() > 1 {
            let pivot = items[0];
            let below = itertools::partition(&mut items[1..], |&item| item < pivot);
            items.swap(0, below);
            let (low, high) = items.split_at_mut(below);
            parallel::join(|| quicksort(low), || quicksort(&mut high[1..]));
        }
    }
    for_many_lists(|_, mut items| {
        let mut expected = items.clone();
        expected.sort_unstable();
        quicksort(&mut items);
        assert!(items == expected);
    });
}

#[test]
fn a_scope_waits_for_the_jobs_that_its_jobs_spawn() {
    fn halve<'a>(scope: &parallel::Scope<'a>, indices: Range<usize>, items: &'a mut [u32]) {
        if items.len() <= 16 {
            return indices.zip(items).for_each(|(index, item)| *item = digest(index, *item));
        }
        let (low, high) = items.split_at_mut(items.len() / 3);
        let middle = indices.start + low.len();
        scope.spawn(move |scope| halve(scope, indices.start..middle, low));
        scope.spawn(move |scope| halve(scope, middle..indices.end, high));
    }
    for_many_lists(|_, mut items| {
        let expected = digests(&items);
        let all = &mut items[..];
        parallel::scope(|scope| halve(scope, 0..all.len(), all));
        assert!(items == expected);
    });
}

#[test]
fn fan_out_runs_one_job_for_each_thread() {
    at_each_worker_count(|workers| {
        let indices = executor(workers).block_on(async { parallel::fan_out(|index| index) });
        assert_eq!(indices, Vec::from_iter(0..=workers));
        #[expect(deprecated, reason = "released programs use the old name")]
        let by_old_name = executor(workers).block_on(async { parallel::broadcast(|index| index) });
        assert_eq!(by_old_name, indices);
    });
}

#[test]
fn items_of_no_size_are_counted() {
    on_each_executor(|exec| {
        let sum = AtomicUsize::new(0);
        exec.block_on(async {
            parallel::for_each_mut(&mut [(); 5000], |index, ()| _ = sum.fetch_add(index, Relaxed));
        });
        assert_eq!(sum.into_inner(), (0..5000).sum::<usize>());
    });
}
