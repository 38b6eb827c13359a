//! A game that uses most of the executor, and logs each thing that it does.

use std::sync::{Arc, Mutex};

use framebeat::prelude::*;
use framebeat_tests::{DT, Drive, ms};
use futures::StreamExt;
use futures::stream::FuturesUnordered;

#[derive(Clone, Default)]
pub struct Diary(Arc<Mutex<Vec<String>>>);

impl Diary {
    pub fn note(&self, entry: impl ToString) {
        self.0.lock().unwrap().push(entry.to_string());
    }

    pub fn entries(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }
}

pub fn seeded(seed: u64) -> Executor {
    Executor::builder().fixed_step(DT).deterministic(seed).build().unwrap()
}

pub fn play(mut exec: Executor) -> Vec<String> {
    let diary = Diary::default();
    let start = {
        let _entered = exec.handle().enter();
        exec.spawn_local(direct(diary.clone()));
        time::now()
    };
    for _ in 0..20 {
        assert_eq!(exec.step().panics, []);
        let _entered = exec.handle().enter();
        diary.note(format!("{:?}", time::now() - start));
    }
    drop(exec);
    diary.entries()
}

pub async fn direct(diary: Diary) {
    let (level, horn, lock) = (Group::new(), Signal::new(), Arc::new(sync::Mutex::new(())));
    let (ordered, limited) = (OrderedQueue::new(), UnorderedQueue::with_limit(2));
    for id in 0..6 {
        level.spawn(walk(diary.clone(), id, horn.clone(), lock.clone()));
        level.spawn_local(walk(diary.clone(), 10 + id, horn.clone(), lock.clone()));
        new_task().priority(Priority::Low).spawn(bake(diary.clone(), id));
        ordered.spawn(nap(diary.clone(), 20 + id));
        limited.spawn(nap(diary.clone(), 30 + id));
        new_task().deadline(time::now() + ms(60 - id)).spawn(nap(diary.clone(), 40 + id));
        new_task().start_at(time::now() + ms(15 * id)).spawn(nap(diary.clone(), 50 + id));
        let diary = diary.clone();
        spawn_blocking(move || diary.note(format!("{id} blocks")));
    }
    wait_frames(3).await;
    horn.emit(1);
    level.pause();
    wait(ms(25)).await;
    level.resume();
    let naps = FuturesUnordered::from_iter((60..64).map(|id| nap(diary.clone(), id)));
    naps.count().await;
    horn.emit(2);
    wait_frames(4).await;
}

async fn walk(diary: Diary, id: u64, horn: Signal<u8>, lock: Arc<sync::Mutex<()>>) {
    loop {
        let heard = matches!(race(horn.next(), next_frame()).await, Either::Left(_));
        diary.note(format!("{id} steps, heard: {heard}"));
        if id.is_multiple_of(3) {
            let _held = lock.lock().await;
            next_phase(Phase::Late).await;
            diary.note(format!("{id} had the lock"));
        }
    }
}

async fn bake(diary: Diary, id: u64) {
    for row in 0..40_000 {
        if row % 4000 == 0 {
            diary.note(format!("{id} bakes {row}"));
        }
        checkpoint().await;
    }
}

async fn nap(diary: Diary, id: u64) {
    diary.note(format!("{id} lies down"));
    time::sleep(ms(id % 7 * 4)).await;
    yield_now().await;
    diary.note(format!("{id} gets up"));
}
