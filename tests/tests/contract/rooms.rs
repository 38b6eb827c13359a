//! Rooms: their calls, their groups, and every way in which one ends.
//!
//! When they tick is tested on a manual clock, in `protection/rooms.rs`.

use std::future::pending;
use std::pin::pin;
use std::thread;

use framebeat::prelude::*;
use framebeat::profile::WaitReason;
use framebeat::room::{CallError, Room, RoomBuilder, RoomHandle};
use framebeat_tests::*;
use futures::channel::oneshot;
use futures::future::join_all;
use futures::{FutureExt, poll};

/// A room that ticks only once in a long while, so that what it does is not for a tick's sake.
fn sleepy<W: Send + 'static>() -> RoomBuilder<W> {
    Room::builder("sleepy").rate(0.001).offset(Duration::from_secs(999))
}

fn busy<W: Send + 'static>() -> RoomBuilder<W> {
    Room::builder("busy").rate(2000.0)
}

fn in_each_executor(body: impl AsyncFn() + Send + Sync + 'static) {
    on_each_executor(move |exec| exec.block_on(body()));
}

/// Waits for some more ticks of a room that counts them.
async fn ticks_on(room: &RoomHandle<u32>) {
    let goal = room.call(|ticks| *ticks).await.unwrap() + 3;
    while room.call(|ticks| *ticks).await.unwrap() < goal {
        time::sleep(ms(1)).await;
    }
}

#[test]
fn a_setting_outside_its_range_is_refused_by_name() {
    in_each_executor(async || {
        let room = || Room::builder("odd");
        let rates =
            [0.0, -1.0, f64::NAN, f64::INFINITY, 10_001.0].map(|hz| ("rate", room().rate(hz)));
        let bounds = [0, usize::MAX].map(|n| ("max_waiting_calls", room().max_waiting_calls(n)));
        let budget = ("budget", room().budget(Duration::ZERO));
        for (name, room) in rates.into_iter().chain(bounds).chain([budget]) {
            let error = room.start((), |_, _| {}).unwrap_err();
            assert!(matches!(error, Error::InvalidSetting { setting, .. } if setting == name));
        }
        let huge = room().rate(10_000.0).offset(Duration::MAX).budget(Duration::MAX);
        let room = huge.start((), |_, tick| tick.close()).unwrap();
        room.closed().await;
        room.drain(Duration::MAX).await.unwrap();
    });
}

#[test]
fn calls_from_many_threads_run_once_each_in_order_and_never_during_a_tick() {
    #[derive(Default)]
    struct World {
        next: [u32; 4],
        is_ticking: bool,
    }
    in_each_executor(async || {
        let room = busy().max_waiting_calls(3).start(World::default(), |world, _| {
            world.is_ticking = true;
            thread::yield_now();
            world.is_ticking = false;
        });
        let room = room.unwrap();
        let client = |room: RoomHandle<World>, id: usize| async move {
            for number in 0..300 {
                let count = move |world: &mut World| {
                    assert_eq!((world.next[id], world.is_ticking), (number, false));
                    world.next[id] += 1;
                };
                if number % 2 == 0 || room.try_send(count).is_err() {
                    room.call(count).await.unwrap();
                }
            }
        };
        let tasks = [0, 1].map(|id| spawn(client(room.handle(), id)));
        let threads = [2, 3].map(|id| client(room.handle(), id));
        let threads = threads.map(|client| spawn_blocking(|| futures::executor::block_on(client)));
        join_all(tasks.into_iter().chain(threads)).await.into_iter().for_each(Result::unwrap);
        assert_eq!(room.drain(LONG).await.unwrap().next, [300; 4]);
    });
}

#[test]
fn what_is_sent_in_a_tick_runs_before_the_next() {
    #[derive(Default)]
    struct World {
        room: Option<RoomHandle<World>>,
        sent: u32,
        received: u32,
    }
    in_each_executor(async || {
        let room = busy().start(World::default(), |world, tick| {
            assert_eq!(world.received, world.sent);
            if let Some(room) = &world.room {
                room.try_send(|world| world.received += 1).unwrap();
                world.sent += 1;
            }
            if world.sent == 10 {
                tick.close();
            }
        });
        let room = room.unwrap();
        let handle = room.handle();
        room.try_send(|world| world.room = Some(handle)).unwrap();
        room.closed().await;
        assert_eq!(room.drain(LONG).await.unwrap().received, 10);
    });
}

#[test]
fn a_full_room_refuses_what_is_sent_and_keeps_calls_waiting() {
    in_each_executor(async || {
        let room = sleepy().max_waiting_calls(2).start(Vec::new(), |_, _| {}).unwrap();
        room.call(|_| ()).await.unwrap();
        room.group().pause();
        Handle::current().paused().await;

        let drops = Drops::new();
        let probe = drops.probe();
        assert_eq!(room.try_send(|log| log.push(1)), Ok(()));
        assert_eq!(room.try_send(|log| log.push(2)), Ok(()));
        assert_eq!(room.try_send(|_| drop(probe)), Err(CallError::Full));
        assert_eq!((drops.count(), room.stats().refused_calls), (1, 1));
        // This one gives up before it has a place, so it never runs.
        assert!(room.call(|log| log.push(0)).now_or_never().is_none());

        let handle = room.handle();
        let mut third = pin!(handle.call(|log| log.push(3)));
        assert!(poll!(&mut third).is_pending());
        room.group().resume();
        third.await.unwrap();
        assert_eq!(room.drain(LONG).await.unwrap(), [1, 2, 3]);
        assert_eq!(handle.stats().calls, 4);
    });
}

#[test]
fn a_paused_room_runs_calls_and_tasks_but_no_ticks() {
    in_each_executor(async || {
        let [room, other] = [(); 2].map(|()| busy().start(0, |ticks, _| *ticks += 1).unwrap());
        ticks_on(&room).await;
        room.pause();
        let before = room.call(|ticks| *ticks).await.unwrap();
        ticks_on(&other).await;
        let (tell, told) = oneshot::channel();
        let handle = room.handle();
        room.group().spawn(async move { handle.try_send(|ticks| tell.send(*ticks).unwrap()) });
        assert_eq!((told.await, room.is_paused()), (Ok(before), true));
        room.resume();
        ticks_on(&room).await;
    });
}

#[test]
fn closing_runs_every_call_that_was_accepted_and_refuses_the_rest() {
    in_each_executor(async || {
        for _ in 0..20 {
            let room = busy().max_waiting_calls(2).start(0, |_, _| {}).unwrap();
            let clients = Vec::from_iter((0..6).map(|_| {
                let handle = room.handle();
                room.group().spawn(async move {
                    let mut accepted = 0;
                    while handle.call(|count| *count += 1).await.is_ok() {
                        accepted += 1 + u32::from(handle.try_send(|count| *count += 1).is_ok());
                    }
                    assert_eq!(handle.try_send(|_| ()), Err(CallError::Closed));
                    accepted
                })
            }));
            while room.call(|count| *count).await.unwrap() < 30 {}
            let counted = room.drain(LONG).await.unwrap();
            assert_eq!(
                join_all(clients).await.into_iter().map(Result::unwrap).sum::<u32>(),
                counted
            );
        }
    });
}

#[test]
fn a_room_says_that_it_is_closed_as_soon_as_it_refuses_calls() {
    in_each_executor(async || {
        let room = busy().start(0, |_, _| {}).unwrap();
        let handle = room.handle();
        // Inside a call, the room cannot have ended yet.
        let seen = room.call(move |_| {
            let before = handle.is_closed();
            handle.close();
            (before, handle.is_closed(), handle.try_send(|_| ()))
        });
        assert_eq!(seen.await, Ok((false, true, Err(CallError::Closed))));
    });
}

#[test]
fn a_room_that_closes_itself_ticks_no_more_and_keeps_its_world_and_its_tasks() {
    in_each_executor(async || {
        let room = busy().start(0, |ticks, tick| {
            *ticks += 1;
            if *ticks == 3 {
                tick.close();
            }
        });
        let room = room.unwrap();
        let (tell, told) = oneshot::channel();
        let connection = room.group().spawn(told);
        room.closed().await;
        room.resume();
        assert_eq!((room.is_closed(), room.call(|_| ()).await), (true, Err(CallError::Closed)));
        tell.send("the score").unwrap();
        assert_eq!(connection.await.unwrap(), Ok("the score"));
        assert_eq!(room.drain(LONG).await.unwrap(), 3);
    });
}

#[test]
fn a_drain_lifts_the_rooms_pauses_and_drops_what_outlasts_its_grace() {
    in_each_executor(async || {
        let (room, drops) = (sleepy().start(0, |_, _| {}).unwrap(), Drops::new());
        room.group().spawn(hold(drops.probe()));
        let probe = drops.probe();
        room.call(|_| drop(spawn(hold(probe)))).await.unwrap();
        room.pause();
        room.group().pause();
        room.try_send(|world| *world = 7).unwrap();
        assert_eq!(room.drain(Duration::ZERO).await.unwrap(), 7);
        assert_eq!(drops.count(), 2);
    });
}

#[test]
fn a_drain_can_be_awaited_where_there_is_no_executor() {
    on_each_executor(|exec| {
        let room = exec.block_on(async { sleepy().start(7, |_, _| {}).unwrap() });
        room.group().spawn(pending::<()>());
        let outsider = thread::spawn(|| futures::executor::block_on(room.drain(ms(1))));
        exec.step_until(|| outsider.is_finished());
        assert_eq!(outsider.join().unwrap().unwrap(), 7);
    });
}

#[test]
fn a_room_cannot_be_drained_by_its_own_task() {
    in_each_executor(async || {
        let room = sleepy().start((), |_, _| {}).unwrap();
        let inner = room.group().child();
        let error = inner.spawn(async { room.drain(LONG).await }).await.unwrap_err();
        assert!(error.to_string().contains("room `sleepy` was drained by one of its own tasks"));
    });
}

#[test]
fn a_panic_fails_its_room_alone() {
    on_each_executor(|exec| {
        for is_in_call in [false, true] {
            let drops = Drops::new();
            exec.block_on(async {
                let other = busy().start(0, |ticks, _| *ticks += 1).unwrap();
                let room = Room::builder("doomed").rate(2000.0).max_waiting_calls(2);
                let room = room.start((false, drops.probe()), |(must_fail, _), _| {
                    if *must_fail {
                        planned_panic();
                    }
                });
                let room = room.unwrap();
                let connection = room.group().spawn(hold(drops.probe()));
                if is_in_call {
                    // Behind it, one call has a place and others wait for one.
                    let calls = (0..5).map(|n| {
                        room.call(move |_| {
                            if n == 0 {
                                planned_panic()
                            }
                        })
                    });
                    assert_eq!(join_all(calls).await, [Err(CallError::Closed); 5]);
                } else {
                    room.try_send(|(must_fail, _)| *must_fail = true).unwrap();
                }
                room.closed().await;
                assert!(connection.await.unwrap_err().is_cancelled());
                let error = room.drain(LONG).await.unwrap_err();
                assert_eq!(error.to_string(), format!("task `doomed` panicked: {PLANNED}"));
                assert_eq!(drops.count(), 2);
                ticks_on(&other).await;
            });
            let panics = exec.step().panics;
            assert_eq!(Vec::from_iter(panics.iter().map(|it| &*it.task)), ["doomed"]);
        }
    });
}

#[test]
fn a_result_that_panics_when_it_is_dropped_unread_does_not_fail_the_room() {
    in_each_executor(async || {
        let (room, drops) = (sleepy().start((), |_, _| {}).unwrap(), Drops::new());
        room.group().pause();
        Handle::current().paused().await;
        let probe = drops.panicking_probe();
        assert!(room.call(|_| probe).now_or_never().is_none());
        room.drain(LONG).await.unwrap();
        assert_eq!(drops.count(), 1);
    });
}

#[test]
fn a_room_ends_with_its_owner_its_group_and_the_group_above() {
    in_each_executor(async || {
        for way in ["dropped", "cancelled", "parent"] {
            let (parent, drops) = (Group::new(), Drops::new());
            let world = drops.probe();
            let room = parent.spawn(async { sleepy().start(world, |_, _| {}).unwrap() });
            let room = room.await.unwrap();
            let (handle, connection) = (room.handle(), room.group().spawn(hold(drops.probe())));
            room.group().pause();
            Handle::current().paused().await;
            let mut unrun = pin!(handle.call(|_| ()));
            assert!(poll!(&mut unrun).is_pending());
            match way {
                "dropped" => drop(room),
                _ => {
                    if way == "parent" {
                        parent.cancel()
                    } else {
                        room.group().cancel()
                    }
                    assert!(room.drain(LONG).await.unwrap_err().is_cancelled());
                }
            }
            assert_eq!(unrun.await, Err(CallError::Closed));
            assert!(connection.await.unwrap_err().is_cancelled());
            handle.closed().await;
            parent.join().await;
            assert_eq!(drops.count(), 2, "{way}");
        }
    });
}

#[test]
fn a_task_that_listens_for_the_shutdown_can_drain_rooms_and_the_others_are_dropped() {
    on_each_executor(|exec| {
        let _entered = exec.handle().enter();
        let [kept, lost] = [1, 2].map(|world| busy().start(world, |_, _| {}).unwrap());
        let asked = exec.handle().shutdown_requested();
        let saved = exec.spawn(async {
            let _guard = asked.await;
            kept.drain(LONG).await.unwrap()
        });
        let report = exec.shutdown(&mut (), LONG);
        assert_eq!((report.stuck.len(), report.panics.len(), outcome(saved).unwrap()), (0, 0, 1));

        for room in [lost, busy().start(3, |_, _| {}).unwrap()] {
            assert!(room.is_closed());
            assert_eq!(room.call(|_| ()).now_or_never(), Some(Err(CallError::Closed)));
            assert!(room.drain(LONG).now_or_never().unwrap().unwrap_err().is_cancelled());
        }
    });
}

#[test]
fn between_paced_frames_rooms_are_left_to_the_workers_if_there_are_any() {
    on_each_executor(|exec| {
        let keys = Vec::from_iter((0..exec.handle().workers()).map(|_| {
            let (roadblock, key) = roadblock();
            exec.new_task().priority(Priority::Low).spawn(async { roadblock.block() });
            key.await_arrival();
            key
        }));
        exec.run(&mut (), async {
            let room = busy().start(0, |ticks, _| *ticks += 1).unwrap();
            wait_frames(3).await;
            assert!(keys.is_empty() || room.stats().ticks.count == 0);
            drop(keys);
            ticks_on(&room).await;
        });
    });
}

#[test]
fn the_dump_shows_when_a_room_ticks_next() {
    in_each_executor(async || {
        let room = sleepy().start((), |_, _| {}).unwrap();
        room.call(|_| ()).await.unwrap();
        let dump = Handle::current().dump_tasks();
        let task = dump.tasks.iter().find(|task| task.name.as_deref() == Some("sleepy")).unwrap();
        assert!(
            matches!(task.waits[0].reason, WaitReason::WallTime(left) if left > LONG),
            "{dump}"
        );
    });
}

#[test]
fn a_deterministic_run_ticks_rooms_in_the_same_order_however_long_they_take() {
    let play = |stall: Duration| {
        let (mut exec, log) = (Executor::builder().deterministic(7).build().unwrap(), Log::new());
        exec.block_on(async {
            let rooms = [20.0, 60.0, 60.0, 1000.0].into_iter().enumerate().map(|(index, hz)| {
                let log = log.clone();
                Room::builder("seeded").rate(hz).start((), move |_, _| {
                    log.push(index);
                    thread::sleep(if index == 0 { stall } else { Duration::ZERO });
                })
            });
            let rooms = Vec::from_iter(rooms.map(Result::unwrap));
            time::sleep(ms(120)).await;
            assert!(rooms.iter().all(|room| room.stats().overruns == 0));
        });
        log.take()
    };
    watchdog(move || {
        let order = play(Duration::ZERO);
        assert!(order.len() > 130);
        assert_eq!(play(ms(55)), order);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn cpu_time_counts_the_work_of_ticks_and_calls_and_not_their_sleep() {
    use rustix::time::{ClockId, clock_gettime};

    fn work_and_sleep(used: &mut Duration) {
        let read = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap();
        let start = read();
        while read() - start < ms(2) {}
        thread::sleep(ms(50));
        *used += read() - start;
    }
    in_each_executor(async || {
        let room = busy().start(Duration::ZERO, |used, tick| {
            if !used.is_zero() {
                work_and_sleep(used);
                tick.close();
            }
        });
        let room = room.unwrap();
        room.try_send(work_and_sleep).unwrap();
        room.closed().await;
        let (stats, used) = (room.stats(), room.drain(LONG).await.unwrap());
        assert!(stats.cpu_time >= used, "{stats:?}");
        // A thread that is kept off its core adds to the right side only.
        assert!(stats.cpu_time < used + stats.ticks.total, "{stats:?}");
    });
}
