//! A task that does random things, and notes each.

use std::fmt::{Debug, Display};
use std::sync::Arc;
use std::task::Poll;

use framebeat::prelude::*;
use framebeat_tests::{ms, planned_panic};
use futures::future::{BoxFuture, join, poll_fn};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};

use super::dice::Dice;
use super::family::Topic;
use super::stage::Stage;

const PHASES: [Phase; 5] = [Phase::Input, Phase::Fixed, Phase::Update, Phase::Late, Phase::Render];
const RINGS: [Priority; 5] =
    [Priority::Critical, Priority::High, Priority::Normal, Priority::Low, Priority::Idle];

pub struct Actor {
    stage: Arc<Stage>,
    dice: Dice,
    id: u64,
    /// How many generations of tasks it may start.
    generations: u64,
    is_local: bool,
}

impl Drop for Actor {
    fn drop(&mut self) {
        self.note("is dropped");
    }
}

impl Actor {
    /// `is_local` says whether the code that holds it may spawn local tasks.
    pub fn new(stage: &Arc<Stage>, dice: &mut Dice, generations: u64, is_local: bool) -> Self {
        Self { stage: stage.clone(), dice: dice.fork(), id: stage.new_id(), generations, is_local }
    }

    fn child(&mut self, is_local: bool) -> Self {
        Self::new(&self.stage, &mut self.dice, self.generations.saturating_sub(1), is_local)
    }

    fn note(&self, what: impl Display) {
        self.stage.note(self.id, what);
    }

    fn note_end<T: Debug>(&self, ended: Result<T, JoinError>) {
        self.note(format!("joins {:?}", ended.map_err(|error| error.is_cancelled())));
    }

    fn span(&mut self) -> Duration {
        ms(self.dice.below(9) * 5)
    }

    fn uses(&mut self, topic: Topic, one_in: u64) -> bool {
        self.stage.has(topic) && self.dice.one_in(one_in)
    }

    /// Spawns another actor, with random options.
    pub fn spawn(&mut self, acts: u64) -> JoinHandle<()> {
        let mut task = new_task();
        if !self.dice.one_in(3) {
            task = task.group(&self.stage.any_group(&mut self.dice).1);
        }
        if self.uses(Topic::Rings, 2) {
            task = task.priority(*self.dice.pick(&RINGS));
        }
        if self.uses(Topic::Deadlines, 2) {
            task = task.deadline(time::now() + self.span() * 8);
        }
        if self.uses(Topic::StartAt, 3) {
            task = task.start_at(time::now() + self.span());
        }
        if self.uses(Topic::GroupPauses, 12) || self.uses(Topic::ExecutorPauses, 12) {
            task = task.while_paused();
        }
        let is_local = self.is_local && self.dice.one_in(2);
        let life = self.child(is_local).live(acts);
        let task = if is_local { task.spawn_local(life) } else { task.spawn(life) };
        self.stage.remember(&task);
        task
    }

    pub fn live(mut self, acts: u64) -> BoxFuture<'static, ()> {
        async move {
            self.note("starts");
            for _ in 0..acts {
                self.act().await;
            }
        }
        .boxed()
    }

    /// A member of a crowd, which only waits.
    pub async fn mill_about(mut self) {
        let kind = self.dice.below(8);
        loop {
            match kind {
                0 => drop(next_phase(Phase::Late).await),
                1 => wait(self.span()).await,
                2 => wait_frames(3).await,
                3 => std::future::pending().await,
                _ => drop(next_frame().await),
            }
            self.note(game_time().as_nanos());
        }
    }

    async fn act(&mut self) {
        if self.dice.one_in(4) {
            return self.wait_for_phase().await;
        }
        let topic = *self.dice.pick(&self.stage.topics);
        let may_spawn = self.generations > 0;
        match topic {
            Topic::GameTimers => self.wait_for_game_time().await,
            Topic::WallTimers => self.wait_for_wall_time().await,
            Topic::Combinators => self.combine().await,
            Topic::Yields => self.give_way().await,
            Topic::Locks => self.lock().await,
            Topic::Signals if self.dice.one_in(2) => self.listen().await,
            Topic::Modules if self.dice.one_in(2) => self.use_module().await,
            Topic::Spawns if may_spawn => self.start_children().await,
            Topic::Cancels if may_spawn && self.dice.one_in(2) => self.own_a_group().await,
            Topic::OrderedQueues | Topic::UnorderedQueues if may_spawn => self.queue(topic).await,
            Topic::Blocking => {
                let (stage, id) = (self.stage.clone(), self.id);
                let work = spawn_blocking(move || stage.note(id, "blocks"));
                self.perhaps_join(work).await;
            }
            Topic::Panics if self.dice.one_in(8) => planned_panic(),
            _ => {
                if self.dice.one_in(3) {
                    self.stage.meddle(self.id, topic, &mut self.dice);
                }
                if !self.dice.one_in(4) {
                    self.wait_briefly().await;
                }
            }
        }
    }

    async fn perhaps_join<T: Debug>(&mut self, task: JoinHandle<T>) {
        self.stage.remember(&task);
        if self.dice.one_in(2) {
            self.note_end(task.await);
        }
    }

    async fn wait_briefly(&mut self) {
        match self.dice.below(3) {
            0 => self.wait_for_game_time().await,
            _ => self.wait_for_phase().await,
        }
    }

    async fn wait_for_phase(&mut self) {
        let phase = *self.dice.pick(&PHASES);
        let frame = if self.dice.one_in(2) { next_frame() } else { next_phase(phase) }.await;
        self.note(self.stage.describe(frame));
    }

    async fn wait_for_game_time(&mut self) {
        let span = self.span();
        match self.dice.below(7) {
            0 => wait_frames(self.dice.below(5)).await,
            1 => tween(span, |share| self.note(format!("tweens {share}"))).await,
            2 => {
                let mut beat = every(span + ms(1));
                for _ in 0..3 {
                    beat.tick().await;
                    self.note("beats");
                }
            }
            3 => {
                let mut frames = every_frame();
                for _ in 0..3 {
                    match race(wait(span), frames.tick()).await {
                        Either::Left(()) => self.note("beats the frame"),
                        Either::Right(frame) => self.note(self.stage.describe(frame)),
                    }
                }
            }
            _ => wait(span).await,
        }
        self.note(format!("has waited until {}", game_time().as_nanos()));
    }

    async fn wait_for_wall_time(&mut self) {
        let (start, span) = (time::now(), self.span());
        match self.dice.below(3) {
            0 => time::sleep(span).await,
            1 => {
                let in_time = time::timeout(span, self.wait_briefly()).await.is_ok();
                self.note(format!("is in time: {in_time}"));
            }
            _ => {
                let mut interval = time::interval(span + ms(1));
                for _ in 0..3 {
                    interval.tick().await;
                    self.note("ticks");
                }
            }
        }
        self.note(format!("has slept for {}", (time::now() - start).as_nanos()));
    }

    async fn combine(&mut self) {
        let part = |actor: &mut Self| actor.child(actor.is_local).live(1);
        let ending = match self.dice.below(if self.generations > 0 { 5 } else { 1 }) {
            0 => within(self.span(), self.wait_briefly()).await.is_some(),
            1 => matches!(race(part(self), part(self)).await, Either::Left(())),
            2 => join(part(self), part(self)).map(|_| true).await,
            3 => next_frame().now_or_never().is_some(),
            _ => {
                let parts = FuturesUnordered::from_iter((0..4).map(|_| part(self)));
                parts.take(3).count().await == 3
            }
        };
        self.note(format!("has combined: {ending}"));
    }

    async fn give_way(&mut self) {
        match self.dice.below(4) {
            0 => {
                for _ in 0..700 {
                    checkpoint().await;
                }
            }
            1 => {
                let mut wakes = self.dice.below(7);
                let wake_itself = poll_fn(|cx| {
                    self.note("is polled");
                    let Some(left) = wakes.checked_sub(1) else { return Poll::Ready(()) };
                    wakes = left;
                    cx.waker().wake_by_ref();
                    Poll::Pending
                });
                wake_itself.await;
            }
            _ => yield_now().await,
        }
        self.note("has given way");
    }

    async fn lock(&mut self) {
        let stage = self.stage.clone();
        let (limit, kind, permits) = (self.span() * 3, self.dice.below(5), self.dice.below(3));
        let acquire = async {
            let guard: Box<dyn Send + '_> = match kind {
                0 => Box::new(stage.mutex.lock().await),
                1 => Box::new(stage.rw_lock.write().await),
                2 => Box::new(stage.semaphore.acquire_many(1 + permits as usize).await),
                _ => Box::new(stage.rw_lock.read().await),
            };
            guard
        };
        let guard =
            if self.dice.one_in(2) { within(limit, acquire).await } else { Some(acquire.await) };
        self.note(format!("has lock {kind}: {}", guard.is_some()));
        if self.dice.one_in(3) {
            self.wait_for_phase().await;
        }
    }

    async fn listen(&mut self) {
        let heard = if self.dice.one_in(2) {
            self.stage.horn.next().await
        } else {
            let mut feed = self.stage.horn.subscribe_with_capacity(2);
            self.wait_for_phase().await;
            feed.recv().await
        };
        self.note(format!("hears {heard:?}"));
    }

    async fn use_module(&mut self) {
        if self.dice.one_in(2) {
            return self.perhaps_join(self.stage.count()).await;
        }
        let (child, more) = (self.child(true), self.dice.below(6));
        let task = self.stage.counter.spawn(move |counter| async move {
            let goal = counter.with(|count| *count + more);
            counter.until(|count| *count >= goal).await;
            let acts = child.generations;
            child.live(acts).await;
        });
        self.perhaps_join(task).await;
    }

    async fn start_children(&mut self) {
        let children = Vec::from_iter((0..=self.dice.below(3)).map(|acts| self.spawn(acts * 2)));
        for child in children {
            self.perhaps_join(child).await;
        }
    }

    /// The group is cancelled when this returns, or when this task is cancelled.
    async fn own_a_group(&mut self) {
        let group = Group::new();
        let inner = group.child();
        for acts in 1..=self.dice.below(5) {
            self.dice.pick(&[&group, &inner]).spawn(self.child(false).live(acts));
        }
        let is_empty = within(self.span() * 2, group.join()).await.is_some();
        self.note(format!("drops its group, empty: {is_empty}"));
    }

    async fn queue(&mut self, kind: Topic) {
        let (stage, index) = (self.stage.clone(), self.dice.below(2) as usize);
        let (ordered, unordered) = (&stage.ordered[index], &stage.unordered[index]);
        let is_ordered = kind == Topic::OrderedQueues;
        for _ in 0..=self.dice.below(2) {
            // An item that joined its own queue would hold it up for good.
            let mut item = self.child(false);
            item.generations = 0;
            let item = item.live(self.dice.below(5) / 4 + u64::from(!is_ordered));
            stage.remember(&if is_ordered { ordered.spawn(item) } else { unordered.spawn(item) });
        }
        if self.dice.one_in(2) {
            if is_ordered {
                ordered.join().await
            } else {
                unordered.join().await
            }
            self.note("joins the queue");
        }
    }
}
