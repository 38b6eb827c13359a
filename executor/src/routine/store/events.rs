//! Events: a log for each type, and readers that are only places in it.

use std::any::{Any, TypeId, type_name};
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::task::Poll;

use serde::{Deserialize, Serialize};

use crate::routine::clock::Context;
use crate::routine::machine::Type;
use crate::routine::traits::{Repeated, Saveable};

use super::control::{Control, Topic};

/// How many events of one type a store keeps for readers that are behind.
const KEPT: usize = 1024;

/// The latest events of one type.
#[derive(Debug, Serialize, Deserialize)]
pub(in crate::routine) struct Log<T> {
    /// How many came before those that are kept.
    dropped: u64,
    events: VecDeque<T>,
}

pub trait AnyLog: Any + erased_serde::Serialize + Send + Sync {
    fn event_type(&self) -> (TypeId, &'static str);
    fn boxed(&self) -> Box<dyn AnyLog>;
    /// As `clone_from`, if the types match.
    fn copy_from(&mut self, source: &dyn Any) -> bool;
}

impl<T: Saveable> AnyLog for Log<T> {
    fn event_type(&self) -> (TypeId, &'static str) {
        (TypeId::of::<T>(), type_name::<T>())
    }

    fn boxed(&self) -> Box<dyn AnyLog> {
        Box::new(Self { dropped: self.dropped, events: self.events.clone() })
    }

    fn copy_from(&mut self, source: &dyn Any) -> bool {
        let Some(source) = source.downcast_ref::<Self>() else { return false };
        self.dropped = source.dropped;
        self.events.clone_from(&source.events);
        true
    }
}

impl Clone for Box<dyn AnyLog> {
    fn clone(&self) -> Self {
        (**self).boxed()
    }

    fn clone_from(&mut self, source: &Self) {
        if !(**self).copy_from(&**source) {
            *self = source.clone();
        }
    }
}

impl<W> Control<W> {
    /// Tells every [`Subscription`] to `T` of `event`. Routines that wait for it resume in this step.
    pub fn emit<T: Saveable>(&mut self, event: T) {
        let logs = &mut self.logs;
        if !logs.iter().any(|log| (&**log as &dyn Any).is::<Log<T>>()) {
            logs.push(Box::new(Log::<T> { dropped: 0, events: VecDeque::new() }));
        }
        let log = logs.iter_mut().find_map(|log| (&mut **log as &mut dyn Any).downcast_mut());
        let log: &mut Log<T> = log.expect("it was added above");
        if log.events.len() >= KEPT {
            log.events.pop_front();
            log.dropped = log.dropped.saturating_add(1);
        }
        log.events.push_back(event);
        self.wake_waiters(Topic::Event(TypeId::of::<T>()));
    }

    /// Listens for events of the type `T`, from now on.
    pub fn subscribe<T: Saveable>(&self) -> Subscription<T> {
        let next =
            self.log::<T>().map_or(0, |log| log.dropped.saturating_add(log.events.len() as u64));
        Subscription { next, missed: 0, event: PhantomData }
    }

    fn log<T: Saveable>(&self) -> Option<&Log<T>> {
        self.logs.iter().find_map(|log| (&**log as &dyn Any).downcast_ref())
    }
}

/// A reader's place among the events of the type `T`. It comes from [`Control::subscribe`].
///
/// A store keeps the newest 1,024 events of each type, and saves them.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Subscription<T> {
    next: u64,
    missed: u64,
    #[serde(skip)]
    event: Type<T>,
}

impl<T: Saveable> Subscription<T> {
    /// Waits for the next event: `deaths.recv(control).await`. Losing a race loses none.
    #[must_use = "a wait does nothing unless it is awaited"]
    pub fn recv<W: 'static>(
        &mut self,
        control: &mut Control<W>,
    ) -> impl Repeated<Output = T, Progress = ()> {
        Recv(self, control)
    }

    /// Takes the next event, if there is one.
    pub fn try_recv<W>(&mut self, control: &Control<W>) -> Option<T> {
        let log = control.log::<T>()?;
        self.missed = self.missed.saturating_add(log.dropped.saturating_sub(self.next));
        self.next = self.next.max(log.dropped);
        let event = log.events.get(usize::try_from(self.next - log.dropped).ok()?)?;
        self.next = self.next.checked_add(1)?;
        Some(event.clone())
    }

    /// How many events were gone by the time that it came to read them.
    pub fn missed(&self) -> u64 {
        self.missed
    }
}

struct Recv<'a, 'b, T, W: 'static>(&'a mut Subscription<T>, &'b mut Control<W>);

impl<T: Saveable, W> Repeated for Recv<'_, '_, T, W> {
    type Progress = ();
    type Output = T;

    fn poll(self, (): &mut (), _: &mut Context) -> Poll<T> {
        let Self(subscription, control) = self;
        subscription.try_recv(control).map(Poll::Ready).unwrap_or_else(|| {
            control.wait_for(Topic::Event(TypeId::of::<T>()));
            Poll::Pending
        })
    }
}
