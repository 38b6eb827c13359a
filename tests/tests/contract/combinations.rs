//! Every way a task can end, crossed with every kind of task, pause, handle and destructor. Each
//! future must be dropped exactly once, on a thread that may drop it, and harm no other task.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::thread::{self, ThreadId};

use framebeat::prelude::*;
use framebeat_tests::*;
use futures::FutureExt;
use futures::channel::oneshot;
use futures::executor::block_on;
use itertools::iproduct;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Send,
    Local,
    MainModule,
    DedicatedModule,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Ending {
    Complete,
    Panic,
    Abort,
    GroupDrop,
    Shutdown,
    ExecutorDrop,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Pause {
    None,
    GroupBeforeFirstPoll,
    Group,
    Executor,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Join {
    Await,
    DetachBeforeEnd,
    DetachAfterEnd,
}

#[derive(Clone, Copy, Debug)]
struct Case {
    kind: Kind,
    ending: Ending,
    pause: Pause,
    join: Join,
    destructor_panics: bool,
    output_panics: bool,
}

#[derive(Clone, Default)]
struct Record {
    polls: Log<ThreadId>,
    future_drops: Drops,
    output_drops: Drops,
}

/// Not an `async` block, which would drop what it owns inside its last poll.
struct Subject {
    case: Case,
    record: Record,
    gate: oneshot::Receiver<()>,
    _probe: DropProbe,
}

fn probe(drops: &Drops, panics: bool) -> DropProbe {
    if panics { drops.panicking_probe() } else { drops.probe() }
}

impl Future for Subject {
    type Output = DropProbe;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<DropProbe> {
        let gate = self.gate.poll_unpin(cx);
        self.record.polls.push(thread::current().id());
        ready!(gate).unwrap();
        if self.case.ending == Ending::Panic {
            planned_panic();
        }
        Poll::Ready(probe(&self.record.output_drops, self.case.output_panics))
    }
}

/// Spawns `subject` into `group`. Returns its handle, and the thread that it is bound to.
fn launch(
    exec: &mut Executor<()>,
    group: &Group,
    subject: Subject,
) -> (JoinHandle<DropProbe>, Option<ThreadId>) {
    let Case { kind, pause, .. } = subject.case;
    let module = match kind {
        Kind::DedicatedModule => exec.handle().module("home", || ()).unwrap(),
        _ => exec.main_module("home", ()).remote(),
    };
    let home = exec.block_on(module.call(|_| thread::current().id())).unwrap();
    // A module task gets its group only by inheritance, so a task of the group does the spawning.
    let own_group = group.handle();
    let launcher = exec.new_task().group(group).spawn_local(async move {
        if pause == Pause::GroupBeforeFirstPoll {
            own_group.pause();
        }
        Some(match kind {
            Kind::Send => spawn(subject),
            Kind::Local => spawn_local(subject),
            Kind::MainModule | Kind::DedicatedModule => module.spawn(|_| subject),
        })
    });
    (exec.block_on(launcher).unwrap().unwrap(), (kind != Kind::Send).then_some(home))
}

fn check_result(case: Case, result: Result<DropProbe, JoinError>) {
    let panicked = case.ending == Ending::Panic || case.destructor_panics;
    match result {
        Ok(output) => {
            if case.output_panics {
                panic_message(|| drop(output));
            }
            assert!(case.ending == Ending::Complete && !panicked);
        }
        Err(error) if panicked => assert!(error.is_panic()),
        Err(error) => assert!(error.is_cancelled() && case.ending != Ending::Complete),
    }
}

/// Ticks until the future is dropped, and checks the reports and a bystander on the way.
fn tick_to_the_end(exec: &mut Executor<()>, case: Case, record: &Record) {
    let frames = Counter::new();
    exec.new_task().while_paused().spawn(count_frames(frames.clone()));
    let must_report = case.ending == Ending::Panic || case.destructor_panics;
    let (mut ticks, mut reported) = (0, 0);
    eventually(|| {
        reported += exec.step().panics.len();
        ticks += 1;
        record.future_drops.count() > 0 && (reported > 0 || !must_report)
    });
    assert!(reported == 0 || must_report || case.output_panics);
    assert_eq!(frames.get(), ticks);
}

fn run_case(workers: usize, case: Case) {
    let mut exec = executor(workers);
    let (group, record, (open_gate, gate)) =
        (exec.new_group(), Record::default(), oneshot::channel());
    let _probe = probe(&record.future_drops, case.destructor_panics);
    let subject = Subject { case, record: record.clone(), gate, _probe };
    let (task, home) = launch(&mut exec, &group, subject);
    let abort = task.abort_handle();
    let task = (case.join != Join::DetachBeforeEnd).then_some(task);

    let polls_before_the_end = usize::from(case.pause != Pause::GroupBeforeFirstPoll);
    exec.step_until(|| record.polls.events().len() == polls_before_the_end);
    match case.pause {
        Pause::Group => group.pause(),
        Pause::Executor => exec.handle().pause(),
        Pause::None | Pause::GroupBeforeFirstPoll => {}
    }

    let mut exec = Some(exec);
    let running = exec.as_mut().unwrap();
    match case.ending {
        Ending::Complete | Ending::Panic => {
            open_gate.send(()).unwrap();
            if case.pause != Pause::None {
                running.steps(2);
                assert_eq!(record.polls.events().len(), polls_before_the_end);
                group.resume();
                running.handle().resume();
            }
            tick_to_the_end(running, case, &record);
        }
        Ending::Abort | Ending::GroupDrop => {
            if case.ending == Ending::Abort {
                abort.abort()
            } else {
                drop(group)
            }
            tick_to_the_end(running, case, &record);
            assert_eq!(record.polls.events().len(), polls_before_the_end);
        }
        Ending::Shutdown => {
            assert!(running.shutdown(&mut (), LONG).stuck.is_empty());
            assert_eq!(record.future_drops.count(), 1);
        }
        Ending::ExecutorDrop => exec = None,
    }

    match task {
        Some(task) if case.join == Join::Await => check_result(case, block_on(task)),
        Some(task) => eventually(|| task.is_finished()),
        None => eventually(|| record.future_drops.count() > 0),
    }
    drop(abort);
    if let Some(mut exec) = exec {
        exec.shutdown(&mut (), LONG);
    }

    assert_eq!(record.future_drops.count(), 1);
    assert_eq!(record.output_drops.count(), usize::from(case.ending == Ending::Complete));
    let polls = record.polls.events();
    // Until its first poll a module task is only a `Send` closure, which any thread may drop.
    if let Some(home) = home.filter(|_| case.kind == Kind::Local || !polls.is_empty()) {
        assert!(polls.iter().all(|&thread| thread == home));
        assert_eq!(record.future_drops.threads(), [home]);
    }
}

fn run_every_case_of(kind: Kind) {
    use Ending::*;
    at_each_worker_count(move |workers| {
        for (ending, pause, join, destructor_panics, output_panics) in iproduct!(
            [Complete, Panic, Abort, GroupDrop, Shutdown, ExecutorDrop],
            [Pause::None, Pause::GroupBeforeFirstPoll, Pause::Group, Pause::Executor],
            [Join::Await, Join::DetachBeforeEnd, Join::DetachAfterEnd],
            [false, true],
            [false, true],
        ) {
            if ending == Complete || !output_panics {
                let case = Case { kind, ending, pause, join, destructor_panics, output_panics };
                in_case(case, || run_case(workers, case));
            }
        }
    });
}

#[test]
fn a_send_task_is_dropped_once_however_it_ends() {
    run_every_case_of(Kind::Send);
}

#[test]
fn a_local_task_is_dropped_once_on_the_frame_thread_however_it_ends() {
    run_every_case_of(Kind::Local);
}

#[test]
fn a_task_of_a_main_module_is_dropped_once_on_the_frame_thread_however_it_ends() {
    run_every_case_of(Kind::MainModule);
}

#[test]
fn a_task_of_a_dedicated_module_is_dropped_once_on_its_thread_however_it_ends() {
    run_every_case_of(Kind::DedicatedModule);
}
