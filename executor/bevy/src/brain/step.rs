//! Stepping the brains of a role, on bevy's compute pool.

use std::any::{TypeId, type_name};
use std::collections::{BTreeMap, HashSet};

use bevy_app::App;
use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::query::QueryItem;
use bevy_ecs::schedule::ScheduleLabel;
use bevy_ecs::system::StaticSystemParam;
use bevy_ecs::world::DeferredWorld;
use bevy_time::{Time, Virtual};

use crate::sealed::Sealed;
use crate::sets::FramebeatSystems;

use super::component::{LoansOf, Own};
use super::lend::Loans;
use super::unapplied::Unapplied;
use super::{Brain, Role, RoutineCommands};

/// Fewer brains than this are likely to be done before another thread has woken.
const WORTH_SHARING: usize = 256;

/// Chooses the schedule in which a role's brains step.
pub trait AddRole: Sealed {
    /// Steps the role's brains in `schedule`, in the set [`FramebeatSystems::Routines`], by the
    /// `Time` of that schedule. Use `FixedUpdate` for rules that must be the same at any frame
    /// rate, or the schedule of a rollback library.
    ///
    /// A role that was not added steps in `Update`. Adding it there lets other systems run beside it.
    ///
    /// # Panics
    ///
    /// If the role has been added already.
    fn add_role<R: Role>(&mut self, schedule: impl ScheduleLabel) -> &mut Self;
}

impl AddRole for App {
    #[track_caller]
    fn add_role<R: Role>(&mut self, schedule: impl ScheduleLabel) -> &mut Self {
        let mut roles = self.world_mut().get_resource_or_init::<Roles>();
        let is_new = roles.added.insert(TypeId::of::<R>());
        assert!(
            is_new,
            "the role `{}` was added twice; it can have one schedule",
            type_name::<R>()
        );
        roles.not_added.remove(&key::<R>());
        self.init_resource::<Unapplied<R>>();
        self.add_systems(schedule, step::<R>.in_set(FramebeatSystems::Routines))
    }
}

#[derive(Resource, Default)]
struct Roles {
    added: HashSet<TypeId>,
    /// By name, so that their order does not depend on which had the first brain.
    not_added: BTreeMap<(&'static str, TypeId), fn(&mut World)>,
}

fn key<R: Role>() -> (&'static str, TypeId) {
    (type_name::<R>(), TypeId::of::<R>())
}

pub(super) fn ensure_stepped<R: Role>(mut world: DeferredWorld<'_>, _: HookContext) {
    let is_known = |roles: &Roles| {
        roles.added.contains(&TypeId::of::<R>()) || roles.not_added.contains_key(&key::<R>())
    };
    if !world.get_resource().is_some_and(is_known) {
        world.commands().queue(|world: &mut World| {
            world.get_resource_or_init::<Roles>().not_added.insert(key::<R>(), |world| {
                world.init_resource::<Unapplied<R>>();
                world.run_system_cached(step::<R>).expect("the plugin has checked for the clocks");
            });
        });
    }
}

/// A schedule that is running cannot be given a system, so this one stands in for theirs.
pub(crate) fn step_roles_not_added(world: &mut World) {
    let roles = world.get_resource::<Roles>().map(|roles| roles.not_added.values().copied());
    for step in Vec::from_iter(roles.into_iter().flatten()) {
        step(world);
    }
}

type Stepped<R> = (Entity, &'static mut Brain<R>, Own<R>);

fn step<R: Role>(
    mut brains: Query<'_, '_, Stepped<R>>,
    resources: StaticSystemParam<'_, '_, <LoansOf<R> as Loans>::Param>,
    time: Res<'_, Time>,
    game_time: Res<'_, Time<Virtual>>,
    unapplied: Res<'_, Unapplied<R>>,
    mut commands: Commands<'_, '_>,
) {
    let dt = time.delta();
    if game_time.is_paused() && dt.is_zero() {
        return;
    }
    let resources = LoansOf::<R>::resources(&resources);
    let step_one = |(entity, mut brain, own): QueryItem<'_, '_, Stepped<R>>| {
        if brain.is_running() {
            let mut commands = RoutineCommands::new(entity);
            brain.step(own, resources, &mut commands, dt);
            if !commands.is_empty() {
                unapplied.push(commands);
            }
        }
    };
    if brains.count() < WORTH_SHARING {
        brains.iter_mut().for_each(step_one);
    } else {
        brains.par_iter_mut().for_each(step_one);
    }

    if unapplied.sort() {
        commands.queue(Unapplied::<R>::apply);
    }
}
