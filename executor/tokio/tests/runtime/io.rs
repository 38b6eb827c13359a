//! Workers that poll for I/O themselves, because the reactor has no thread.

use std::net::{SocketAddr, UdpSocket as StdSocket};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{self, ThreadId};
use std::time::Duration;

use framebeat::{Executor, LifecycleState, Priority, new_task};
use framebeat_tests::{
    at_each_worker_count, at_worker_counts, eventually, planned_panic, watchdog,
};

use crate::support::{builder, tokio};
use tokio::net::UdpSocket;
use tokio::runtime::{Builder, Runtime};
use tokio::task::{block_in_place, spawn_with, yield_now};

fn polling(workers: usize) -> Builder {
    let mut builder = builder(workers);
    builder.reactor_threads(0);
    builder
}

fn on_each_runtime(body: impl AsyncFn() + Send + Sync + 'static) {
    at_each_worker_count(move |workers| polling(workers).build().unwrap().block_on(body()));
}

async fn bind() -> (UdpSocket, SocketAddr) {
    let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
    let address = socket.local_addr().unwrap();
    (socket, address)
}

fn send_to(address: SocketAddr) {
    StdSocket::bind("127.0.0.1:0").unwrap().send_to(&[1], address).unwrap();
}

async fn receive(socket: &UdpSocket) {
    assert_eq!(socket.recv(&mut [0; 8]).await.unwrap(), 1);
}

/// It ends only if some thread polls for I/O after it has begun.
async fn round_trip() {
    let (socket, address) = bind().await;
    send_to(address);
    receive(&socket).await;
}

fn await_idle_workers(runtime: &Runtime) {
    let metrics = runtime.metrics();
    eventually(|| {
        (0..metrics.num_workers()).all(|worker| metrics.worker_park_unpark_count(worker) % 2 == 1)
    });
}

/// The thread that delivers a socket's event.
async fn polling_thread() -> ThreadId {
    struct Witness(tokio::sync::mpsc::UnboundedSender<ThreadId>);

    impl std::task::Wake for Witness {
        fn wake(self: Arc<Self>) {
            let _ = self.0.send(thread::current().id());
        }
    }

    let ((socket, address), (tell, mut told)) =
        (bind().await, tokio::sync::mpsc::unbounded_channel());
    let waker = Arc::new(Witness(tell)).into();
    assert!(socket.poll_recv_ready(&mut std::task::Context::from_waker(&waker)).is_pending());
    send_to(address);
    told.recv().await.unwrap()
}

#[test]
fn a_lone_worker_delivers_its_own_events() {
    at_worker_counts(&[0, 1], |workers| {
        let runtime = polling(workers).build().unwrap();
        let task = runtime.spawn(async { (polling_thread().await, thread::current().id()) });
        let (poller, worker) = runtime.block_on(task).unwrap();
        assert_eq!(poller, worker);
    });
}

#[test]
fn no_thread_is_started_for_io() {
    at_each_worker_count(|workers| {
        let named = Arc::new(AtomicUsize::new(0));
        let count = named.clone();
        let mut builder = polling(workers);
        builder.thread_name_fn(move || count.fetch_add(1, Ordering::Relaxed).to_string());
        builder.build().unwrap().block_on(round_trip());
        // One is the frame thread.
        assert_eq!(named.load(Ordering::Relaxed), workers + 1);
    });
}

#[test]
fn many_connections_lose_no_event() {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::{TcpListener, TcpStream};

    on_each_runtime(async || {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut clients = tokio::task::JoinSet::new();
        for _ in 0..16 {
            let mut client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
            let (mut reader, mut writer) = listener.accept().await.unwrap().0.into_split();
            tokio::spawn(async move { tokio::io::copy(&mut reader, &mut writer).await });
            clients.spawn(async move {
                for number in 0..100 {
                    client.write_u8(number).await.unwrap();
                    assert_eq!(client.read_u8().await.unwrap(), number);
                }
            });
        }
        assert_eq!(clients.join_all().await.len(), 16);
    });
}

#[test]
fn workers_that_are_never_idle_see_events() {
    for ring in [Priority::High, Priority::Low] {
        on_each_runtime(async move || {
            let is_over = Arc::new(AtomicBool::new(false));
            for is_over in std::iter::repeat_n(is_over.clone(), 16) {
                spawn_with(new_task().priority(ring), async move {
                    while !is_over.load(Ordering::Relaxed) {
                        framebeat::yield_now().await;
                    }
                });
            }
            tokio::spawn(round_trip()).await.unwrap();
            is_over.store(true, Ordering::Relaxed);
        });
    }
}

#[test]
fn a_future_of_block_on_that_is_never_idle_leaves_time_for_events() {
    on_each_runtime(async || {
        let task = tokio::spawn(round_trip());
        while !task.is_finished() {
            tokio::task::consume_budget().await;
        }
    });
}

#[test]
fn a_yield_in_a_current_thread_runtime_polls_for_io() {
    watchdog(|| {
        polling(0).build().unwrap().block_on(async {
            let (socket, address) = bind().await;
            let socket = socket.into_std().unwrap();
            send_to(address);
            eventually(|| socket.peek(&mut [0]).is_ok());
            let socket = UdpSocket::from_std(socket).unwrap();
            yield_now().await;
            assert_eq!(socket.try_recv(&mut [0]).unwrap(), 1);
        });
    });
}

/// Each task is woken by its socket. All but the last send the next one's packet and then `block`
/// until the last has run.
fn relay(runtime: &Runtime, tasks: usize, block: fn(&dyn Fn())) {
    let all_in = Arc::new(std::sync::Barrier::new(tasks + 1));
    let mut next = None;
    for _ in 0..tasks {
        let ((socket, address), all_in) = (runtime.block_on(bind()), all_in.clone());
        let after = next.replace(address);
        runtime.spawn(async move {
            receive(&socket).await;
            after.into_iter().for_each(send_to);
            block(&|| _ = all_in.wait());
        });
    }
    await_idle_workers(runtime);
    send_to(next.unwrap());
    all_in.wait();
}

#[test]
fn an_idle_worker_takes_over_from_those_that_are_held_up() {
    at_worker_counts(&[1, 2, 8], |workers| {
        let runtime = polling(workers).build().unwrap();
        (0..3).for_each(|_| relay(&runtime, workers, |wait| wait()));
    });
}

#[test]
fn a_stand_in_polls_while_tasks_block_in_place() {
    at_worker_counts(&[1, 2, 8], |workers| {
        let runtime = polling(workers).build().unwrap();
        (0..3).for_each(|_| relay(&runtime, workers + 2, |wait| block_in_place(wait)));
        let nested =
            async { block_in_place(|| tokio::runtime::Handle::current().block_on(round_trip())) };
        runtime.block_on(runtime.spawn(nested)).unwrap();
    });
}

#[test]
fn timers_and_other_threads_reach_a_worker_that_waits_for_io() {
    on_each_runtime(async || {
        let task = tokio::spawn(async {
            for _ in 0..20 {
                tokio::time::sleep(Duration::from_micros(200)).await;
                tokio::task::spawn_blocking(|| {}).await.unwrap();
            }
            tokio::process::Command::new(env!("CARGO")).arg("--version").output().await.unwrap()
        });
        assert!(task.await.unwrap().status.success());
    });
}

/// A slice that fits in no gap waits in a line, and only a worker's alarm takes it from there.
#[test]
fn a_worker_that_waits_for_io_keeps_its_alarm() {
    at_worker_counts(&[1, 2, 8], |workers| {
        let runtime = polling(workers).build().unwrap();
        runtime.handle().start_frames(500.0).unwrap();
        runtime.block_on(async {
            let steps = async {
                loop {
                    framebeat::next_frame().await;
                    thread::sleep(Duration::from_micros(20));
                }
            };
            tokio::spawn(steps);
            let slices = |_| {
                spawn_with(new_task().priority(Priority::Low), async {
                    for _ in 0..10 {
                        thread::sleep(Duration::from_millis(3));
                        round_trip().await;
                    }
                })
            };
            futures::future::try_join_all((0..3).map(slices)).await.unwrap();
        });
    });
}

#[test]
fn a_librarys_task_runs_on_the_polling_worker() {
    on_each_runtime(async || {
        let library = real_tokio::spawn(async {
            real_tokio::time::sleep(Duration::from_millis(1)).await;
            round_trip().await;
            yield_now().await;
            tokio::spawn(async {}).await.unwrap();
            tokio::runtime::worker_index()
        });
        assert!(library.await.unwrap().is_some());
    });
}

#[test]
fn a_waker_that_panics_does_not_end_the_polling() {
    struct Faulty(mpsc::Sender<()>);

    impl std::task::Wake for Faulty {
        fn wake(self: Arc<Self>) {
            self.0.send(()).unwrap();
            planned_panic();
        }
    }

    on_each_runtime(async || {
        let ((socket, address), (woken, wakes)) = (bind().await, mpsc::channel());
        let waker = Arc::new(Faulty(woken)).into();
        assert!(socket.poll_recv_ready(&mut std::task::Context::from_waker(&waker)).is_pending());
        send_to(address);
        tokio::task::spawn_blocking(move || wakes.recv().unwrap()).await.unwrap();
        tokio::spawn(round_trip()).await.unwrap();
    });
}

#[test]
fn the_frame_threads_tasks_get_their_events() {
    at_each_worker_count(|workers| {
        let executor = Executor::<()>::builder().workers(workers);
        let mut runtime = polling(1).build_with_executor(executor).unwrap();
        for active in [workers, workers.min(1), 0, workers] {
            runtime.handle().executor().set_active_workers(active);
            runtime.drive(|executor| executor.run(&mut (), round_trip())).unwrap();
        }
    });
}

#[test]
fn a_worker_that_spins_sees_events() {
    at_worker_counts(&[1, 2], |workers| {
        let executor = Executor::<()>::builder().workers(workers).idle_spin(Duration::from_secs(1));
        let mut runtime = polling(1).build_with_executor(executor).unwrap();
        // Each new task starts the spin afresh, so to wait for its end would take minutes.
        for _ in 0..100 {
            runtime.drive(|executor| executor.block_on(tokio::spawn(round_trip()))).unwrap();
        }
    });
}

#[test]
fn sockets_work_after_the_program_has_stopped_the_executor() {
    at_worker_counts(&[1, 2, 8], |workers| {
        let runtime = polling(workers).build().unwrap();
        let executor = runtime.handle().executor();
        runtime.handle().start_frames(1000.0).unwrap();
        executor.request_shutdown();
        eventually(|| executor.state() == LifecycleState::Stopped);
        runtime.block_on(round_trip());
    });
}

#[test]
fn a_shutdown_fails_the_sockets_that_outlive_it() {
    at_each_worker_count(|workers| {
        let runtime = polling(workers).build().unwrap();
        let ((socket, _), (started, start)) = (runtime.block_on(bind()), mpsc::channel());
        let (report, reported) = mpsc::channel();
        runtime.spawn_blocking(move || {
            started.send(()).unwrap();
            report.send(futures::executor::block_on(socket.recv(&mut [0]))).unwrap();
        });
        start.recv().unwrap();
        drop(runtime);
        assert!(tokio::runtime::is_rt_shutdown_err(&reported.try_recv().unwrap().unwrap_err()));
    });
}

#[test]
fn a_paused_clock_waits_for_io_that_is_ready() {
    watchdog(|| {
        polling(0).start_paused(true).build().unwrap().block_on(async {
            let (socket, address) = bind().await;
            let socket = socket.into_std().unwrap();
            send_to(address);
            eventually(|| socket.peek(&mut [0]).is_ok());
            let socket = UdpSocket::from_std(socket).unwrap();
            tokio::time::timeout(Duration::from_secs(1), receive(&socket)).await.unwrap();
            tokio::time::sleep(Duration::from_secs(3600)).await;
        });
    });
}

#[test]
fn a_destructor_can_use_a_socket_during_the_shutdown() {
    struct Goodbye(UdpSocket, mpsc::Sender<()>);

    impl Drop for Goodbye {
        fn drop(&mut self) {
            send_to(self.0.local_addr().unwrap());
            futures::executor::block_on(receive(&self.0));
            self.1.send(()).unwrap();
        }
    }
    at_worker_counts(&[1, 2, 8], |workers| {
        let (said, heard) = mpsc::channel();
        let mut runtime = polling(workers)
            .build_with_executor(Executor::<()>::builder().workers(workers))
            .unwrap();
        let goodbye = Goodbye(runtime.handle().block_on(bind()).0, said);
        runtime.drive(|exec| {
            exec.spawn_local(async move {
                let _goodbye = goodbye;
                std::future::pending::<()>().await;
            });
        });
        drop(runtime);
        heard.try_recv().unwrap();
    });
}

#[test]
fn rooms_tick_and_sockets_are_served_side_by_side() {
    on_each_runtime(async || {
        let (socket, address) = bind().await;
        let tick = move |ticks: &mut u32, _: &mut framebeat::room::Tick| {
            *ticks += 1;
            send_to(address);
        };
        let room = framebeat::room::Room::builder("beacon").rate(500.0).start(0, tick).unwrap();
        for _ in 0..50 {
            receive(&socket).await;
        }
        assert!(room.drain(Duration::ZERO).await.unwrap() >= 50);
    });
}

/// Each connection sends to itself, so its socket always has data. They outnumber the workers.
#[test]
fn rooms_tick_while_every_worker_serves_a_flood() {
    on_each_runtime(async || {
        for has_checkpoint in [false, true] {
            // The second is always demoted, and so needs a thread to have time for background work.
            let rooms = [Duration::MAX, Duration::from_nanos(1)].map(|budget| {
                let room = framebeat::room::Room::builder("flooded").rate(500.0).budget(budget);
                let room = room.start((0_u32, 0_u32), |(inputs, busy_ticks), tick| {
                    *busy_ticks += u32::from(std::mem::take(inputs) > 0);
                    if *busy_ticks == 10 {
                        tick.close();
                    }
                });
                room.unwrap()
            });
            for room in rooms.iter().cycle().take(10) {
                let ((socket, address), handle) = (bind().await, room.handle());
                let flood = async move {
                    loop {
                        socket.send_to(&[1], address).await.unwrap();
                        receive(&socket).await;
                        let _ = handle.try_send(|(inputs, _)| *inputs += 1);
                        if has_checkpoint {
                            framebeat::checkpoint().await;
                        }
                    }
                };
                if has_checkpoint {
                    room.group().spawn(flood);
                } else {
                    spawn_with(room.group().new_task(), flood);
                }
            }
            for room in rooms {
                room.closed().await;
                assert_eq!(room.drain(Duration::ZERO).await.unwrap().1, 10);
            }
        }
    });
}
