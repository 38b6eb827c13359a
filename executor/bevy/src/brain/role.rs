//! What a kind of entity lends to its routines, and which routines those are.

use std::marker::PhantomData;

use framebeat::routine::{Catalog, Kinds, Outline, Solo};

use super::Lendable;

/// A kind of [`Brain`](crate::Brain). Implement it for a marker type, such as `Enemy` or `Door`.
pub trait Role: Send + Sync + Sized + 'static {
    /// The references that its routines are lent, as a function type:
    /// `fn(&mut Transform, &Arena, &mut RoutineCommands)`. A routine may leave out the last ones.
    type Lent: Lendable;

    /// Lists each routine that is started in this role, so that it can be saved and its entities
    /// mapped: `kinds.routine(chase).routine(flee)`.
    fn list(kinds: &mut RoleKinds<Self>);

    /// What saves depend on, for a test that an edit has not broken them.
    fn outline() -> Outline {
        RoleCatalog::<Self>::outline()
    }
}

/// The list that [`Role::list`] fills.
pub type RoleKinds<R> = Kinds<RoleSolo<R>>;

pub(super) type RoleSolo<R> = Solo<<R as Role>::Lent, RoleCatalog<R>>;

/// A [`Role`], as the [`Catalog`] of its routines. Other crates cannot name it.
#[derive(Debug)]
pub struct RoleCatalog<R>(PhantomData<R>);

impl<R: Role> Catalog<RoleSolo<R>> for RoleCatalog<R> {
    fn list(kinds: &mut RoleKinds<R>) {
        R::list(kinds);
    }
}
