//! The component that holds a routine.

use std::any::type_name;
use std::fmt;
use std::time::Duration;

use bevy_ecs::entity::MapEntities;
use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::query::QueryItem;
use bevy_ecs::world::DeferredWorld;
#[cfg(feature = "reflect")]
use bevy_reflect::{Reflect, ReflectDeserialize, ReflectSerialize};
use framebeat::routine::{RoutineDump, StepReport};
use serde::{Deserialize, Serialize};

use crate::sealed::Sealed;
use crate::task::SpawnTask;

use super::lend::{Lacking, Lendable, Loans, Resume};
use super::role::{Role, RoleSolo};
use super::unapplied::Unapplied;
use super::{RoutineCommands, mapping, step};

pub(super) type LoansOf<R> = <<R as Role>::Lent as Lendable>::Loans;
pub(super) type Own<R> = <LoansOf<R> as Loans>::Own;
pub(super) type Resources<'a, R> = <LoansOf<R> as Loans>::Resources<'a>;

/// An entity's routine, with its clock. The [`Role`] says what the routine is lent.
///
/// It steps in `Update`, unless the role was [added](crate::AddRole) to another schedule. While the
/// entity lacks something that the role lends, it waits, and the log says so. It stays on the
/// entity when its routine has ended.
///
/// It is plain data, which clones and serialises at any `await`. For bevy's own serialisation,
/// derive `TypePath` for the role, and call `register_type::<Brain<TheRole>>()`.
///
/// | To the entity | The old routine's `#[cleanup]` blocks |
/// |---|---|
/// | a despawn, or the removal of this component | run at once, while the other components are there |
/// | [`start_routine`](StartRoutine::start_routine) | run, before the new routine begins |
/// | an `insert` or an assignment, as a load or a rollback makes | do not run |
///
/// A load or a rollback that despawns entities must not let their cleanups change the world that it
/// restores. So it empties each brain first: `entity.insert(Brain::<Enemy>::default())`.
#[derive(Component, Serialize, Deserialize)]
#[component(on_add = step::ensure_stepped::<R>, on_remove = cancel::<R>, map_entities)]
#[serde(transparent, bound = "")]
#[cfg_attr(
    feature = "reflect",
    derive(Reflect),
    reflect(opaque, Clone, Component, Debug, Serialize, Deserialize),
    type_path = "framebeat_bevy"
)]
pub struct Brain<R: Role> {
    routine: RoleSolo<R>,
    #[serde(skip)]
    has_reported_lack: bool,
}

impl<R: Role> Brain<R> {
    /// Holds `routine`, which first runs in the role's next step: `Brain::<Enemy>::new(chase(3.0))`.
    pub fn new(routine: impl Into<RoleSolo<R>>) -> Self {
        Self { routine: routine.into(), has_reported_lack: false }
    }

    /// Whether the routine has yet to end.
    #[inline]
    pub fn is_running(&self) -> bool {
        self.routine.is_running()
    }

    /// Says which `await` the routine is at, and what it keeps there.
    pub fn dump(&self) -> RoutineDump {
        self.routine.dump()
    }

    #[inline(always)]
    pub(super) fn step(
        &mut self,
        mut own: QueryItem<'_, '_, Own<R>>,
        resources: Resources<'_, R>,
        commands: &mut RoutineCommands,
        dt: Duration,
    ) {
        // A loan that fails halfway has marked the components before the one that is lacking.
        let trial = Resume { commands: Some(commands), marks_changes: false };
        if self.has_reported_lack && LoansOf::<R>::lend(&mut own, resources, trial).is_err() {
            return;
        }
        let resume = Resume { commands: Some(commands), marks_changes: self.routine.is_due(dt) };
        let outcome = LoansOf::<R>::lend(&mut own, resources, resume)
            .map(|refs| self.routine.step(R::Lent::args(refs), dt));
        match outcome {
            Ok(report) if report.panics.is_empty() => {}
            Ok(report) => report_panics(report, commands),
            Err(lacking) => self.report_lack(*commands.entity(), lacking),
        }
    }

    #[cold]
    fn report_lack(&mut self, entity: Entity, lacking: Lacking) {
        if !std::mem::replace(&mut self.has_reported_lack, true) {
            let role = type_name::<R>();
            log::warn!(
                "the routine of {entity} waits for a `{lacking}`, which `{role}` lends it \
                 (a resource can be lent only as `&`)"
            );
        }
    }
}

/// Passes each panic to a task, so that it is reported as tasks' are and follows the `PanicPolicy`.
#[cold]
fn report_panics(report: StepReport, commands: &mut RoutineCommands) {
    for panic in report.panics {
        let name = format!("{} of {}", panic.routine, *commands.entity());
        commands.queue(|world: &mut World| {
            let task = world.new_task().name(name).while_paused();
            task.spawn(async |_| std::panic::resume_unwind(Box::new(panic.message)));
        });
    }
}

fn cancel<R: Role>(mut world: DeferredWorld<'_>, HookContext { entity, .. }: HookContext) {
    let Some(mut brain) = world.get_mut::<Brain<R>>(entity) else { return };
    let mut routine = std::mem::take(&mut brain.routine);
    if !routine.is_running() {
        return;
    }
    let mut commands = RoutineCommands::new(entity);
    if clean_up::<R>(&mut routine, &mut world, &mut commands).is_none() {
        let role = type_name::<R>();
        log::warn!("the routine of {entity} could not clean up: it lacks what `{role}` lends it");
    }
    let commands = match world.get_resource::<Unapplied<R>>() {
        Some(unapplied) => unapplied.append(commands),
        None => Some(commands),
    };
    if let Some(commands) = commands.filter(|commands| !commands.is_empty()) {
        world.commands().queue(|world: &mut World| commands.apply(world));
    }
}

fn clean_up<R: Role>(
    routine: &mut RoleSolo<R>,
    world: &mut DeferredWorld<'_>,
    commands: &mut RoutineCommands,
) -> Option<()> {
    let mut entities = vec![*commands.entity()];
    LoansOf::<R>::list_holders(world, &mut entities);
    let mut entities = world.get_entity_mut(&entities[..]).ok()?;
    let (entity, holders) = entities.split_first_mut()?;
    let mut own = entity.get_components_mut::<Own<R>>().ok()?;
    let resume = Resume { commands: Some(commands), marks_changes: true };
    let refs = LoansOf::<R>::lend(&mut own, LoansOf::<R>::resources_of(holders), resume).ok()?;
    let report = routine.cancel(R::Lent::args(refs));
    report_panics(report, commands);
    Some(())
}

/// Holds no routine. Inserting it drops the entity's routine, and runs no cleanup.
impl<R: Role> Default for Brain<R> {
    fn default() -> Self {
        Self::new(RoleSolo::<R>::default())
    }
}

impl<R: Role> Clone for Brain<R> {
    fn clone(&self) -> Self {
        Self::new(self.routine.clone())
    }

    fn clone_from(&mut self, source: &Self) {
        self.routine.clone_from(&source.routine);
    }
}

/// Maps each [`MappedEntity`](crate::MappedEntity) that the routine keeps.
impl<R: Role> MapEntities for Brain<R> {
    fn map_entities<E: EntityMapper>(&mut self, mapper: &mut E) {
        mapping::map_entities::<R>(&mut self.routine, mapper);
    }
}

impl<R: Role> fmt::Debug for Brain<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Brain").field(&self.routine).finish()
    }
}

/// Gives an entity a routine in place of the one that it has.
pub trait StartRoutine: Sealed {
    /// Runs the cleanups of the entity's routine in this role, if it has one, and inserts a
    /// [`Brain`] with the new one: `entity.start_routine::<Enemy>(flee())`. It does nothing to an
    /// entity that is gone.
    fn start_routine<R: Role>(&mut self, routine: impl Into<RoleSolo<R>>) -> &mut Self;
}

impl StartRoutine for EntityWorldMut<'_> {
    fn start_routine<R: Role>(&mut self, routine: impl Into<RoleSolo<R>>) -> &mut Self {
        if self.is_spawned() {
            self.remove::<Brain<R>>();
        }
        // A cleanup may have despawned it.
        if self.is_spawned() {
            self.insert(Brain::<R>::new(routine));
        }
        self
    }
}

impl StartRoutine for EntityCommands<'_> {
    fn start_routine<R: Role>(&mut self, routine: impl Into<RoleSolo<R>>) -> &mut Self {
        let routine = routine.into();
        self.queue_silenced(|mut entity: EntityWorldMut<'_>| _ = entity.start_routine::<R>(routine))
    }
}
