//! The crowd on an executor that knows nothing of frames.
//!
//! Each thread keeps its own list of the wakers that wait for the next frame, which is several
//! times faster than a shared notifier. A driver wakes them in batches, so that a task is still in
//! the cache when it runs, and then yields until all are back.

use std::cell::RefCell;
use std::future::poll_fn;
use std::mem;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;

use super::{ENDED, FRAME_RATE, FrameLog, Scene, agent, gate};
use crate::runtimes::{Runtime, THREADS, yield_until};

static FRAME: CachePadded<AtomicU64> = CachePadded::new(AtomicU64::new(0));
static LISTS: [CachePadded<Mutex<Vec<Waker>>>; THREADS] =
    [const { CachePadded::new(Mutex::new(Vec::new())) }; THREADS];
static LISTS_CLAIMED: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static OWN_LIST: usize = LISTS_CLAIMED.fetch_add(1, Relaxed);
    /// Spares a single-threaded executor the lock.
    static ONLY_LIST: RefCell<Vec<Waker>> = const { RefCell::new(Vec::new()) };
}

fn list_count<R: Runtime>() -> usize {
    if R::IS_SINGLE_THREADED { 1 } else { THREADS }
}

fn with_list<R: Runtime, T>(index: usize, access: impl FnOnce(&mut Vec<Waker>) -> T) -> T {
    if R::IS_SINGLE_THREADED {
        ONLY_LIST.with_borrow_mut(access)
    } else {
        access(&mut LISTS[index].lock().unwrap())
    }
}

fn waiting<R: Runtime>() -> usize {
    (0..list_count::<R>()).map(|index| with_list::<R, _>(index, |list| list.len())).sum()
}

fn next_frame<R: Runtime>() -> impl Future<Output = u64> {
    let awaited_in = FRAME.load(Relaxed);
    poll_fn(move |cx| {
        let frame = FRAME.load(Relaxed);
        if frame > awaited_in {
            return Poll::Ready(frame);
        }
        let index = if R::IS_SINGLE_THREADED { 0 } else { OWN_LIST.with(|index| *index) };
        with_list::<R, _>(index, |list| list.push(cx.waker().clone()));
        Poll::Pending
    })
}

/// `due` is scratch space, kept between frames so that they need not allocate.
async fn start_frame<R: Runtime>(due: &mut [Vec<Waker>]) {
    FRAME.fetch_add(1, Relaxed);
    for (index, due) in due.iter_mut().enumerate() {
        with_list::<R, _>(index, |list| mem::swap(list, due));
    }
    for due in due {
        let mut wakers = due.drain(..);
        while wakers.len() > 0 {
            wakers.by_ref().take(R::WAKE_BATCH).for_each(Waker::wake);
            R::yield_now().await;
        }
    }
}

pub fn on_peer<R: Runtime>(scene: Scene) -> FrameLog {
    R::run(async move {
        if scene.is_aged {
            gate::close();
        }
        for _ in 0..scene.tasks {
            R::spawn_detached(agent(scene.steps(), next_frame::<R>, |frame| frame));
        }
        if scene.is_aged {
            yield_until::<R>(|| gate::held() == scene.tasks).await;
            gate::open_in_random_order();
        }
        yield_until::<R>(|| waiting::<R>() == scene.tasks).await;

        let mut log = FrameLog::new(scene);
        let mut due = vec![Vec::new(); list_count::<R>()];
        let mut next_start = Instant::now();
        for _ in 1..scene.steps() {
            if scene.is_paced {
                next_start += Duration::from_secs_f64(FRAME_RATE.recip());
                spin_sleep::sleep_until(next_start);
            }
            log.begin_frame();
            start_frame::<R>(&mut due).await;
            yield_until::<R>(|| waiting::<R>() == scene.tasks).await;
            log.end_frame();
        }

        start_frame::<R>(&mut due).await;
        yield_until::<R>(|| ENDED.load(Acquire) == scene.tasks).await;
        scene.verify(1);
        log
    })
}
