//! What the tasks of one scene share, and the calls that the host and a task can both make.

use std::fmt::Display;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use framebeat::AbortHandle;
use framebeat::prelude::*;
use framebeat_tests::Log;

use super::dice::Dice;
use super::family::Topic;

/// These keep whole milliseconds exact in nanoseconds, through every level of nesting.
const EXACT_SCALES: [f64; 6] = [0.0, 0.5, 1.0, 1.5, 2.0, 3.0];
const ROUNDED_SCALES: [f64; 5] = [0.1, 0.3, 0.7, 1.0, 2.3];
const MAX_DEPTH: usize = 4;

pub struct Stage {
    pub topics: Vec<Topic>,
    pub trace: Log<String>,
    pub executor: Handle,
    pub counter: Module<u64>,
    pub horn: Signal<u64>,
    pub mutex: sync::Mutex<()>,
    pub rw_lock: sync::RwLock<()>,
    pub semaphore: sync::Semaphore,
    pub ordered: [OrderedQueue; 2],
    pub unordered: [UnorderedQueue; 2],
    /// Each with its depth.
    groups: Mutex<Vec<(Group, usize)>>,
    tasks: Mutex<Vec<AbortHandle>>,
    next_id: AtomicU64,
    has_exact_scales: bool,
    pace_changed_in_frame: AtomicBool,
}

impl Stage {
    /// The executor must have been entered.
    pub fn new(topics: Vec<Topic>, exec: &Executor, dice: &mut Dice) -> Arc<Self> {
        let stage = Self {
            topics,
            trace: Log::new(),
            executor: exec.handle(),
            counter: exec.main_module("counter", 0).remote(),
            horn: Signal::new(),
            mutex: sync::Mutex::new(()),
            rw_lock: sync::RwLock::new(()),
            semaphore: sync::Semaphore::new(3),
            ordered: [OrderedQueue::new(), OrderedQueue::new().priority(Priority::High)],
            unordered: [UnorderedQueue::new(), UnorderedQueue::with_limit(2)],
            groups: Mutex::new(vec![(Group::root(), 1), (Group::root(), 1)]),
            tasks: Mutex::default(),
            next_id: AtomicU64::new(0),
            has_exact_scales: !dice.one_in(3),
            pace_changed_in_frame: AtomicBool::new(false),
        };
        (0..6).for_each(|_| stage.add_group(dice));
        Arc::new(stage)
    }

    pub fn has(&self, topic: Topic) -> bool {
        self.topics.contains(&topic)
    }

    pub fn note(&self, who: impl Display, what: impl Display) {
        self.trace.push(format!("{who} {what}"));
    }

    pub fn new_id(&self) -> u64 {
        self.next_id.fetch_add(1, SeqCst)
    }

    pub fn remember<T>(&self, task: &JoinHandle<T>) {
        self.tasks.lock().unwrap().push(task.abort_handle());
    }

    pub fn any_group(&self, dice: &mut Dice) -> (usize, GroupHandle) {
        let groups = self.groups.lock().unwrap();
        let index = dice.below(groups.len() as u64) as usize;
        (index, groups[index].0.handle())
    }

    pub fn all_groups(&self) -> Vec<GroupHandle> {
        self.groups.lock().unwrap().iter().map(|(group, _)| group.handle()).collect()
    }

    fn add_group(&self, dice: &mut Dice) {
        let mut groups = self.groups.lock().unwrap();
        let (parent, depth) = dice.pick(&groups);
        let has_room = *depth < MAX_DEPTH && !parent.is_cancelled();
        let new = if has_room { (parent.child(), depth + 1) } else { (Group::root(), 1) };
        groups.push(new);
    }

    pub fn begin_frame(&self) {
        self.pace_changed_in_frame.store(false, SeqCst);
    }

    /// The first release's `dt` disagrees with the clock if a scale rounds it, or if the pace has
    /// changed during the frame. That is a fault, so those values are left out.
    pub fn describe(&self, frame: Frame) -> String {
        let is_right = self.has_exact_scales && !self.pace_changed_in_frame.load(SeqCst);
        let dt = is_right.then(|| frame.dt().as_nanos());
        let (index, fixed, elapsed) = (frame.index(), frame.fixed_index(), frame.elapsed());
        format!("frame {index}, fixed {fixed}, dt {dt:?}, elapsed {}", elapsed.as_nanos())
    }

    /// Makes one call of `topic` that does not wait, if it has any.
    pub fn meddle(&self, who: impl Display, topic: Topic, dice: &mut Dice) {
        let (index, group) = self.any_group(dice);
        let done = match topic {
            Topic::Aborts => {
                let task = dice.pick(&self.tasks.lock().unwrap()).clone();
                task.abort();
                format!("aborts a task, finished: {}", task.is_finished())
            }
            Topic::Cancels if dice.one_in(4) => {
                group.cancel();
                self.add_group(dice);
                format!("cancels group {index}")
            }
            Topic::Cancels => format!("finds group {index} cancelled: {}", group.is_cancelled()),
            Topic::GroupPauses => {
                let (was_paused, pauses) = (group.is_paused(), dice.one_in(3));
                self.pace_changed_in_frame.store(true, SeqCst);
                if pauses {
                    group.pause()
                } else {
                    group.resume()
                }
                format!("pauses group {index}: {pauses}, was paused: {was_paused}")
            }
            Topic::Scales => {
                let scales: &[f64] =
                    if self.has_exact_scales { &EXACT_SCALES } else { &ROUNDED_SCALES };
                let (before, scale) = (group.time_scale(), *dice.pick(scales));
                self.pace_changed_in_frame.store(true, SeqCst);
                group.set_time_scale(scale);
                format!("scales group {index} from {before} to {scale}")
            }
            Topic::ExecutorPauses => {
                let pauses = dice.one_in(5);
                self.pace_changed_in_frame.store(true, SeqCst);
                if pauses {
                    self.executor.pause()
                } else {
                    self.executor.resume()
                }
                format!("pauses the executor: {pauses}")
            }
            Topic::Signals => {
                self.horn.emit(dice.below(100));
                "emits".to_owned()
            }
            Topic::Modules => {
                drop(self.count());
                "calls the module".to_owned()
            }
            _ => return,
        };
        self.note(who, done);
    }

    pub fn count(&self) -> JoinHandle<u64> {
        let trace = self.trace.clone();
        self.counter.call(move |count| {
            *count += 1;
            trace.push(format!("module counts {count}"));
            *count
        })
    }
}
