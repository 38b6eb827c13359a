//! Finding the references of a role's function type in the world.
//!
//! `fn(&mut Body, &Arena)` becomes the list `(Write<Body>, (Read<Arena>, ()))`, so that one impl
//! for each kind of reference serves lists of any length.
#![expect(missing_debug_implementations, reason = "the markers are never made")]

use std::any::type_name;
use std::marker::PhantomData;

use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use bevy_ecs::query::{
    IterQueryData, QueryData, QueryItem, ReleaseStateQueryData, SingleEntityQueryData,
};
use bevy_ecs::resource::IsResource;
use bevy_ecs::system::{SystemParam, SystemParamItem};
use framebeat::routine::Signature;

use super::RoutineCommands;

/// A function type whose references an entity can lend to its routine. It may have up to six.
/// Other crates do not implement it.
///
/// | Parameter | Is |
/// |---|---|
/// | `&mut C` | a component of the entity; it counts as changed in each step in which the routine resumes |
/// | `&C` | a component of the entity, or a resource |
/// | `&mut RoutineCommands` | the way to change anything else |
#[diagnostic::on_unimplemented(
    message = "an entity cannot lend `{Self}`",
    note = "write `fn(&mut A, &B)`, with up to six references to components, `&` to resources, \
            and `&mut RoutineCommands`"
)]
pub trait Lendable: Signature {
    #[doc(hidden)]
    type Loans: Loans;
    #[doc(hidden)]
    fn args(refs: <Self::Loans as Loans>::Refs<'_>) -> Self::Args<'_>;
}

/// The type that an entity lacks.
pub(super) type Lacking = &'static str;

/// What all the loans of one resume have in common.
pub struct Resume<'a> {
    pub(super) commands: Option<&'a mut RoutineCommands>,
    pub(super) marks_changes: bool,
}

/// A list of references, and where each comes from.
pub trait Loans: 'static {
    /// What is fetched from the entity. Each part is optional, so that a lack can be reported.
    type Own: IterQueryData + SingleEntityQueryData + ReleaseStateQueryData + 'static;
    /// What a system needs to find the resources.
    type Param: SystemParam + 'static;
    type Resources<'a>: Copy + Send + Sync;
    type Refs<'a>;

    fn resources<'a>(param: &'a SystemParamItem<'_, '_, Self::Param>) -> Self::Resources<'a>;

    /// A hook has no system parameters, and finds resources by the entities that hold them.
    fn list_holders(world: &World, holders: &mut Vec<Entity>);
    fn resources_of<'a>(holders: &'a [EntityMut<'_>]) -> Self::Resources<'a>;

    fn lend<'a, 'r: 'a>(
        own: &'a mut QueryItem<'_, '_, Self::Own>,
        resources: Self::Resources<'r>,
        resume: Resume<'a>,
    ) -> Result<Self::Refs<'a>, Lacking>;
}

impl Loans for () {
    type Own = ();
    type Param = ();
    type Resources<'a> = ();
    type Refs<'a> = ();

    fn resources((): &()) {}
    fn list_holders(_: &World, _: &mut Vec<Entity>) {}
    fn resources_of(_: &[EntityMut<'_>]) {}

    #[inline]
    fn lend<'a, 'r: 'a>((): &'a mut (), (): (), _: Resume<'a>) -> Result<(), Lacking> {
        Ok(())
    }
}

/// Stands for `&T`.
pub struct Read<T>(PhantomData<T>);

impl<T: Component, Rest: Loans> Loans for (Read<T>, Rest) {
    type Own = (Option<&'static T>, Rest::Own);
    type Param = (Query<'static, 'static, &'static T, With<IsResource>>, Rest::Param);
    type Resources<'a> = (Option<&'a T>, Rest::Resources<'a>);
    type Refs<'a> = (&'a T, Rest::Refs<'a>);

    fn resources<'a>(
        (first, rest): &'a SystemParamItem<'_, '_, Self::Param>,
    ) -> Self::Resources<'a> {
        (first.iter().next(), Rest::resources(rest))
    }

    fn list_holders(world: &World, holders: &mut Vec<Entity>) {
        holders.extend(world.component_id::<T>().and_then(|id| world.resource_entities().get(id)));
        Rest::list_holders(world, holders);
    }

    fn resources_of<'a>(holders: &'a [EntityMut<'_>]) -> Self::Resources<'a> {
        (holders.iter().find_map(EntityMut::get), Rest::resources_of(holders))
    }

    #[inline]
    fn lend<'a, 'r: 'a>(
        (own, own_rest): &'a mut QueryItem<'_, '_, Self::Own>,
        (resource, resources): Self::Resources<'r>,
        resume: Resume<'a>,
    ) -> Result<Self::Refs<'a>, Lacking> {
        let first = own.or(resource).ok_or(type_name::<T>())?;
        Ok((first, Rest::lend(own_rest, resources, resume)?))
    }
}

/// Stands for `&mut T`.
pub struct Write<T>(PhantomData<T>);

impl<T: Writable, Rest: Loans> Loans for (Write<T>, Rest) {
    type Own = (T::Own, Rest::Own);
    type Param = Rest::Param;
    type Resources<'a> = Rest::Resources<'a>;
    type Refs<'a> = (&'a mut T, Rest::Refs<'a>);

    fn resources<'a>(param: &'a SystemParamItem<'_, '_, Self::Param>) -> Self::Resources<'a> {
        Rest::resources(param)
    }

    fn list_holders(world: &World, holders: &mut Vec<Entity>) {
        Rest::list_holders(world, holders);
    }

    fn resources_of<'a>(holders: &'a [EntityMut<'_>]) -> Self::Resources<'a> {
        Rest::resources_of(holders)
    }

    #[inline]
    fn lend<'a, 'r: 'a>(
        (own, own_rest): &'a mut QueryItem<'_, '_, Self::Own>,
        resources: Self::Resources<'r>,
        mut resume: Resume<'a>,
    ) -> Result<Self::Refs<'a>, Lacking> {
        let first = T::lend(own, &mut resume).ok_or(type_name::<T>())?;
        Ok((first, Rest::lend(own_rest, resources, resume)?))
    }
}

/// What can be lent as `&mut`.
pub trait Writable: Sized + 'static {
    type Own: IterQueryData + SingleEntityQueryData + ReleaseStateQueryData + 'static;

    fn lend<'a>(
        own: &'a mut <Self::Own as QueryData>::Item<'_, '_>,
        resume: &mut Resume<'a>,
    ) -> Option<&'a mut Self>;
}

impl<T: Component<Mutability = Mutable>> Writable for T {
    type Own = Option<&'static mut T>;

    #[inline]
    fn lend<'a>(own: &'a mut Option<Mut<'_, T>>, resume: &mut Resume<'a>) -> Option<&'a mut T> {
        let own = own.as_mut()?;
        Some(if resume.marks_changes { &mut **own } else { own.bypass_change_detection() })
    }
}

impl Writable for RoutineCommands {
    type Own = ();

    #[inline]
    fn lend<'a>((): &'a mut (), resume: &mut Resume<'a>) -> Option<&'a mut Self> {
        resume.commands.take()
    }
}

macro_rules! nested {
    () => { () };
    ($first:ident $($rest:ident)*) => { ($first, nested!($($rest)*)) };
}

macro_rules! loans {
    () => { () };
    ($first:ty, $($rest:ty,)*) => { ($first, loans!($($rest,)*)) };
}

/// Implements [`Lendable`] for the parameters in brackets, and for each way to add those after.
macro_rules! lendables {
    ([$(($name:ident $marker:ident $bound:ident $($mutable:tt)?))*]) => {
        #[allow(non_snake_case, unused_parens, clippy::unused_unit)]
        #[diagnostic::do_not_recommend]
        #[doc(hidden)]
        impl<$($name: $bound),*> Lendable for fn($(&$($mutable)? $name),*) {
            type Loans = loans!($($marker<$name>,)*);

            #[inline]
            fn args(nested!($($name)*): <Self::Loans as Loans>::Refs<'_>) -> Self::Args<'_> {
                ($($name),*)
            }
        }
    };
    ([$($done:tt)*] $next:ident $($rest:ident)*) => {
        lendables!([$($done)*]);
        lendables!([$($done)* ($next Write Writable mut)] $($rest)*);
        lendables!([$($done)* ($next Read Component)] $($rest)*);
    };
}

lendables!([] A B C D E F);
