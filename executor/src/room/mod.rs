//! Many small worlds on one executor, each with a rate of its own: the matches of a game server.
//!
//! A [`Room`] owns a world and ticks it on whichever worker is free, one thread at a time. It takes no
//! part in the executor's frames, so a slow room holds up no other.
//!
//! ```
//! use framebeat::prelude::*;
//! use framebeat::room::Room;
//!
//! #[derive(Default)]
//! struct Match { players: Vec<&'static str>, played: Duration }
//!
//! Executor::new().block_on(async {
//!     let room = Room::builder("match 1").rate(128.0).start(Match::default(), |game, tick| {
//!         game.played += tick.dt();
//!         if !game.players.is_empty() {
//!             tick.close();
//!         }
//!     })?;
//!
//!     let lobby = room.handle();
//!     room.group().spawn(async move { lobby.call(|game| game.players.push("Ada")).await });
//!
//!     room.closed().await;
//!     let game = room.drain(Duration::from_secs(5)).await?;
//!     assert_eq!(game.players, ["Ada"]);
//!     Ok::<(), Box<dyn std::error::Error>>(())
//! })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | start a room | [`Room::builder`] |
//! | reach its world | [`RoomHandle::call`], [`RoomHandle::try_send`] |
//! | give it a connection's task | [`RoomHandle::group`] |
//! | stop its ticks for a while | [`RoomHandle::pause`] |
//! | end it, and get the world back | [`RoomHandle::close`], [`Tick::close`], [`Room::drain`] |
//! | see how it is doing | [`RoomHandle::stats`], [`RoomBuilder::on_overrun`] |

mod builder;
mod owner;
mod runner;

mod handle;

mod appointment;
mod commons;
mod inbox;
#[cfg(feature = "metrics")]
mod readings;
mod schedule;
mod stats;
mod tick;

pub use builder::RoomBuilder;
#[cfg(feature = "metrics")]
pub(crate) use commons::readings;
pub use handle::RoomHandle;
pub use inbox::CallError;
pub use owner::Room;
pub use stats::RoomStats;
pub use tick::Tick;
