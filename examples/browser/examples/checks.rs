//! The browser's tests. `pages/checks.html` calls each export in a fresh instance of this module.
//!
//! One whose name starts with `refuses_` must panic, with a message that names the rest of that
//! name and says that there are no threads. Every other must return.
#![cfg(target_family = "wasm")]

use std::future::pending;
use std::sync::mpsc;

use framebeat::durable::{Jobs, LocalJob, Next, Save, SavedWorld, Step};
use framebeat::prelude::*;
use framebeat::routine::{self, Catalog, Crowd, Kinds};
use framebeat::time::Instant;
use futures::FutureExt;
use futures::channel::oneshot;
use serde::{Deserialize, Serialize};
use wasm_bindgen::prelude::wasm_bindgen;

const DT: Duration = Duration::from_millis(10);
const HOUR: Duration = Duration::from_secs(3600);

#[wasm_bindgen(start)]
fn start() {
    console_error_panic_hook::set_once();
}

fn output<T>(task: JoinHandle<T>) -> T {
    task.now_or_never().expect("the task has ended").unwrap()
}

/// Calls `drive` until `task` has ended. A hang would freeze the page, so it gives up.
fn finish<T>(task: JoinHandle<T>, mut drive: impl FnMut()) -> T {
    let start = Instant::now();
    while !task.is_finished() && start.elapsed() < Duration::from_secs(10) {
        drive();
    }
    output(task)
}

fn in_frames<T: 'static>(future: impl Future<Output = T> + 'static) -> T {
    let mut exec = Executor::new();
    finish(exec.spawn_local(future), || _ = exec.tick(&mut (), DT))
}

#[wasm_bindgen]
pub fn tasks_step_once_a_tick() {
    let mut exec = Executor::new();
    assert_eq!(exec.handle().workers(), 0);
    let frames = Vec::from_iter((0..1000).map(|_| exec.spawn(wait_frames(3))));
    let timer = exec.spawn_local(wait(3 * DT));
    exec.advance(&mut (), DT);
    exec.tick(&mut (), DT);
    assert!(!timer.is_finished() && !frames.iter().any(JoinHandle::is_finished));
    exec.tick(&mut (), DT);
    assert!(timer.is_finished() && frames.iter().all(JoinHandle::is_finished));
}

#[wasm_bindgen]
pub fn background_work_is_spread_over_frames() {
    let ended_at = in_frames(async {
        let work = new_task().priority(Priority::Low).spawn(async {
            // Game time moves only if this hands the thread back to the page.
            while game_time() < 10 * DT {
                checkpoint().await;
            }
            game_time()
        });
        work.await.unwrap()
    });
    assert_eq!(ended_at, 10 * DT);
}

#[wasm_bindgen]
pub fn a_crowd_of_routines_steps_and_is_saved() {
    struct Lamp(f32);

    #[framebeat::routine]
    async fn glow(lamp: &mut Lamp) {
        routine::tween(4 * DT, |t| lamp.0 = t).await;
    }

    impl Catalog<Crowd<Lamp, ()>> for Lamp {
        fn list(kinds: &mut Kinds<Crowd<Lamp, ()>>) {
            kinds.routine(glow);
        }
    }

    let exec = Executor::new();
    let _entered = exec.handle().enter();
    let mut lamps = Vec::from_iter((0..1000).map(|_| Lamp(0.0)));
    let mut crowd = Crowd::<Lamp, ()>::new();
    (0..1000).for_each(|index| crowd.start(index, glow()));
    crowd.step(&mut lamps, &(), DT);
    let save = Save::from_value("lamps", 1, &crowd).unwrap();
    crowd = save.to_value("lamps", 1, |old| Err(old.unsupported())).unwrap();
    crowd.step(&mut lamps, &(), DT);
    assert!(lamps.iter().all(|lamp| lamp.0 == 0.5));
}

#[wasm_bindgen]
pub fn a_group_pauses_and_cancels() {
    in_frames(async {
        let group = Group::new();
        let (short, endless) = (group.spawn(wait(DT)), group.spawn(pending::<()>()));
        group.pause();
        wait_frames(5).await;
        assert!(!short.is_finished());
        group.resume();
        short.await.unwrap();
        drop(group);
        assert!(endless.await.unwrap_err().is_cancelled());
    });
}

#[wasm_bindgen]
pub fn queues_graphs_and_locks_work() {
    in_frames(async {
        let (log, queue) = (std::sync::Arc::new(sync::Mutex::new(vec![])), OrderedQueue::new());
        for number in 0..3 {
            let log = log.clone();
            queue.spawn(async move {
                wait_frames(3 - number).await;
                log.lock().await.push(number);
            });
        }
        queue.join().await;
        assert_eq!(*log.lock().await, [0, 1, 2]);

        let (mut graph, (tell, told)) = (Graph::new(), mpsc::channel());
        let [second, first] = ["second", "first"].map(|name| {
            let tell = tell.clone();
            graph.add(name, move || std::future::ready(tell.send(name)).map(Result::unwrap))
        });
        graph.node(second).after_finish(first);
        graph.run().await.unwrap();
        assert_eq!(Vec::from_iter(told.try_iter()), ["first", "second"]);
    });
}

#[wasm_bindgen]
pub fn parallel_calls_run_in_place() {
    in_frames(async {
        let (numbers, commands) = (Vec::from_iter(0..50_000_u64), CommandBuffers::new());
        assert_eq!(parallel::map_reduce(&numbers, |_, &n| n, |a, b| a + b), Some(1_249_975_000));
        assert_eq!(parallel::join(|| 1, || 2), (1, 2));
        parallel::for_each(&numbers, |_, &n| commands.push(!n, n));
        assert!(commands.merge().iter().map(|(_, n)| n).eq(numbers.iter().rev()));
    });
}

#[wasm_bindgen]
pub fn tick_and_pump_fire_wall_timers_and_never_early() {
    let drivers: [fn(&mut Executor); 2] =
        [|exec| _ = exec.tick(&mut (), Duration::ZERO), |exec| exec.pump(&mut ())];
    for drive in drivers {
        let (mut exec, start) = (Executor::new(), Instant::now());
        let task = exec.new_task().start_at(start + DT).spawn(async {
            time::sleep(DT).await;
            time::timeout(DT, time::sleep(HOUR)).await.unwrap_err();
            let mut interval = time::interval(DT);
            interval.tick().await;
            interval.tick().await;
        });
        finish(task, || drive(&mut exec));
        assert!(start.elapsed() >= 4 * DT);
    }
}

#[wasm_bindgen]
pub fn a_sleeping_host_learns_of_timers_and_wakes() {
    let ((wake, wakes), (send, sent)) = (mpsc::channel(), oneshot::channel());
    let mut exec = Executor::<()>::builder().on_wake(move || _ = wake.send(())).build().unwrap();
    let due = Instant::now() + HOUR;
    let task = exec.spawn(async move { time::timeout_at(due, sent).await });
    exec.pump(&mut ());
    assert_eq!(exec.next_wake(), Some(due));
    wakes.try_iter().for_each(drop);
    send.send(7).unwrap();
    assert_eq!(wakes.try_recv(), Ok(()));
    exec.pump(&mut ());
    assert_eq!(output(task), Ok(Ok(7)));
}

#[wasm_bindgen]
pub fn shutdown_gives_its_grace_without_parking() {
    let mut exec = Executor::new();
    let handle = exec.handle();
    let [saved, too_slow] = [10 * DT, HOUR].map(|length| {
        let requested = handle.shutdown_requested();
        exec.spawn(async move {
            let _guard = requested.await;
            wait(length).await;
            time::sleep(DT).await;
        })
    });
    let sleeper = exec.spawn(async { time::sleep(HOUR).await });
    exec.tick(&mut (), DT);
    assert!(exec.shutdown(&mut (), 100 * DT).stuck.is_empty());
    output(saved);
    for task in [too_slow, sleeper] {
        assert!(task.now_or_never().unwrap().unwrap_err().is_cancelled());
    }
    assert_eq!(handle.state(), LifecycleState::Stopped);
}

#[wasm_bindgen]
pub fn block_on_finishes_what_need_not_wait() {
    let sum = Executor::new().block_on(async {
        yield_now().await;
        spawn(async { 1 }).await.unwrap() + spawn_local(async { 2 }).await.unwrap()
    });
    assert_eq!(sum, 3);
}

#[wasm_bindgen]
pub fn a_module_on_the_frame_thread_takes_calls() {
    let mut exec = Executor::new();
    let call = exec.main_module("page", 6).remote().call(|number| *number + 1);
    assert_eq!(exec.block_on(call).unwrap(), 7);
}

#[wasm_bindgen]
pub fn the_profiler_records_and_exports() {
    let mut exec = Executor::<()>::builder().profile(true).build().unwrap();
    exec.new_task().name("sentry").spawn(wait_frames(100));
    exec.new_task().name("courier").deadline(Instant::now() + HOUR).spawn(wait(DT));
    (0..5).for_each(|_| _ = exec.tick(&mut (), DT));
    assert!(exec.handle().dump_tasks().to_string().contains("sentry"));
    let (profile, mut page) = (exec.handle().profile(), Vec::new());
    assert_eq!(profile.frames().len(), 5);
    assert!((0.0..=1.0).contains(&profile.efficiency()));
    profile.write_html(&mut page).unwrap();
    assert!(String::from_utf8(page).unwrap().contains("courier"));
}

#[derive(Default, Serialize, Deserialize)]
struct Bell(u32);

impl SavedWorld for Bell {
    const KIND: &str = "bell";
}

/// Its first step takes wall time, so that a freeze has to wait for it.
#[derive(Serialize, Deserialize)]
struct Ringer;

impl LocalJob for Ringer {
    const KIND: &str = "ringer";
    type Context = Local<Bell>;

    async fn step(&mut self, bell: &Local<Bell>, _: &Step) -> Next {
        if bell.with(|bell| bell.0 == 0) {
            time::sleep(5 * DT).await;
        }
        bell.with(|bell| bell.0 += 1);
        Next::Wait(10 * DT)
    }
}

#[wasm_bindgen]
pub fn a_game_freezes_to_bytes_and_thaws() {
    let [(mut exec, jobs), (mut heir, heirs_jobs)] = [(); 2].map(|()| {
        let exec = Executor::<Bell>::builder().build().unwrap();
        let jobs = Jobs::builder(&exec).local_kind::<Ringer>(exec.world()).build();
        (exec, jobs)
    });
    let (mut bell, mut bytes) = (Bell::default(), Vec::new());
    jobs.spawn_local(Ringer);
    exec.tick(&mut bell, DT);
    exec.freeze(&mut bell, &jobs, 1000 * DT).unwrap().save.write_to(&mut bytes).unwrap();

    let mut bell = heir.thaw(&heirs_jobs, &Save::read_from(&*bytes, 1 << 20).unwrap()).unwrap();
    assert_eq!(bell.0, 1);
    heir.advance(&mut bell, 15 * DT);
    assert_eq!(bell.0, 2);
}

#[wasm_bindgen]
pub fn what_needs_a_thread_returns_an_error() {
    let (mut exec, builder) = (Executor::new(), || Executor::<()>::builder().workers(1));
    let blocking = exec.handle().spawn_blocking(|| ());
    let errors = [
        ("workers", builder().build().unwrap_err().to_string()),
        ("workers", builder().build_without_threads().unwrap_err().to_string()),
        ("audio", exec.handle().module("audio", || ()).unwrap_err().to_string()),
        ("watchdog", exec.handle().watchdog(HOUR, |_| ()).unwrap_err().to_string()),
        ("spawn_blocking", exec.block_on(blocking).unwrap_err().to_string()),
        ("spawn_blocking", exec.tick(&mut (), DT).panics[0].to_string()),
    ];
    for (culprit, error) in errors {
        assert!(error.contains(culprit) && error.contains("no threads"), "{error}");
    }
}

#[wasm_bindgen]
pub fn refuses_run() {
    Executor::new().run(&mut (), async {});
}

#[wasm_bindgen]
pub fn refuses_block_on() {
    Executor::new().block_on(async { time::sleep(HOUR).await });
}
