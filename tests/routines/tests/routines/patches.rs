//! Saves from before an edit: each goes on correctly, or is refused, and the outline knows which.

use framebeat::routine::{Catalog, Routines};
use framebeat_tests::ms;

use crate::support::World;

/// A module with one release of the routine `quest`, which takes no arguments.
macro_rules! release {
    ($name:ident { $($code:item)* }) => {
        mod $name {
            use crate::support::World;
            use framebeat::routine::*;

            $($code)*

            pub struct Listed;

            impl Catalog<Routines<World, Self>> for Listed {
                fn list(kinds: &mut Kinds<Routines<World, Self>>) {
                    kinds.routine(quest);
                }
            }
        }
    };
}

/// Saves one release after a step, and plays on in another. Gives what was said, or why not.
macro_rules! patch {
    ($old:ident => $new:ident) => {{
        let mut routines = Routines::<World, $old::Listed>::default();
        routines.start($old::quest());
        load_in::<_, $new::Listed>(routines)
    }};
}

fn load_in<Old, New>(mut routines: Routines<World, Old>) -> Result<String, String>
where
    Old: Catalog<Routines<World, Old>>,
    New: Catalog<Routines<World, New>>,
{
    let mut world = World::default();
    routines.step(&mut world, ms(10));
    world.said();
    let loaded = serde_json::from_value(serde_json::to_value(&routines).unwrap());
    let check = New::outline().check(&Old::outline().to_string());
    assert_eq!(check.is_ok(), loaded.is_ok(), "{check:?}, but {:?}", loaded.err());
    let mut loaded: Routines<World, New> = loaded.map_err(|error| error.to_string())?;
    (0..9).for_each(|_| _ = loaded.step(&mut world, ms(10)));
    Ok(world.said().replace("0:", ""))
}

#[track_caller]
fn assert_refused(outcome: Result<String, String>, parts: &[&str]) {
    let message = outcome.unwrap_err();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

release!(unnamed {
    #[framebeat::routine]
    pub async fn quest(w: &mut World) {
        wait_frames(2).await;
        w.say("a");
        wait_frames(2).await;
        w.say("b");
    }
});

release!(laid_out_anew {
    #[framebeat::routine]
    pub async fn quest(w: &mut World,) {
        // A comment and a name are no edit.
        #[at("first")]
        wait_frames(2,).await;
        w.say("a");
        wait_frames(2).await;
        w.say("b");
    }
});

release!(swapped {
    #[framebeat::routine]
    pub async fn quest(w: &mut World) {
        wait_frames(2).await;
        w.say("b");
        wait_frames(2).await;
        w.say("a");
    }
});

// This key is what released saves hold, so the way that it is made must never change.
release!(swapped_and_mended {
    #[framebeat::routine]
    pub async fn quest(w: &mut World) {
        wait_frames(2).await;
        w.say("b");
        #[at("before a", was = "wait_frames#1@43e10eaa")]
        wait_frames(2).await;
        w.say("a");
    }
});

#[test]
fn an_await_without_a_name_is_known_only_to_the_same_code() {
    assert_eq!(patch!(unnamed => laid_out_anew).unwrap(), "a b");
    assert_refused(patch!(unnamed => swapped), &["`quest`", "was = \"wait_frames#1@43e10eaa\""]);
    let mut routines = Routines::<World, unnamed::Listed>::default();
    routines.start(unnamed::quest());
    routines.step(&mut World::default(), ms(10));
    let saved = serde_json::to_string(&routines).unwrap();
    let mut mended: Routines<World, swapped_and_mended::Listed> =
        serde_json::from_str(&saved).unwrap();
    let mut world = World::default();
    (0..9).for_each(|_| _ = mended.step(&mut world, ms(10)));
    assert_eq!(world.said(), "0:a");
    let reasons =
        swapped_and_mended::Listed::outline().check(&unnamed::Listed::outline().to_string());
    let reasons = reasons.unwrap_err().reasons;
    assert!(reasons.len() == 1 && reasons[0].contains("wait_frames#2@43e10eaa"), "{reasons:?}");
}

release!(named {
    #[framebeat::routine]
    pub async fn quest(w: &mut World) {
        let (gold, title) = (7_u8, String::from("sir"));
        #[cleanup("farewell")]
        {
            w.say("bye");
        }
        #[at("travel")]
        wait_frames(2).await;
        w.say(format!("{title} {gold}"));
    }
});

/// A release of `named` with other statements.
macro_rules! edited {
    ($name:ident, $w:ident, $($body:tt)*) => {
        release!($name {
            #[framebeat::routine]
            pub async fn quest($w: &mut World) {
                #[cleanup("farewell")]
                {
                    $w.say("ciao");
                }
                $($body)*
            }
        });
    };
}

edited!(migrated, w,
    next_frame().await;
    #[saved(default = 3)]
    let bonus = 0;
    #[saved(default)]
    let friends = vec![1];
    #[saved(was = "title")]
    let rank = String::new();
    #[saved(was = "gold", convert = |gold: u8| f32::from(gold) / 2.0)]
    let wealth = 0.0;
    #[at("journey", was = "travel")]
    wait_frames(5).await;
    w.say(format!("{rank} {wealth} {bonus} {friends:?}"));
);
edited!(fewer_locals, w, #[at("travel")] wait_frames(2).await; w.say("poor"););
edited!(new_local, w, let horse = 1; #[at("travel")] wait_frames(2).await; w.say(horse););
edited!(new_type, w, let gold = 'x'; #[at("travel")] wait_frames(2).await; w.say(gold););
edited!(other_wait, w, #[at("travel")] next_frame().await;);
edited!(new_cleanup, w, #[cleanup] { w.say(""); } #[at("travel")] wait_frames(2).await;);

release!(no_cleanup {
    #[framebeat::routine]
    pub async fn quest() {
        #[at("travel")]
        wait_frames(2).await;
    }
});

release!(renamed {
    #[framebeat::routine(name = "errand")]
    pub async fn quest() {}
});

#[test]
fn a_named_await_outlives_edits() {
    assert_eq!(patch!(named => fewer_locals).unwrap(), "poor ciao");
    assert_eq!(patch!(named => migrated).unwrap(), "sir 3.5 3 [] ciao");
}

#[test]
fn a_save_that_cannot_go_on_is_refused_with_the_routine_the_await_and_the_fix() {
    let place = "the routine `quest`, at the await `travel`";
    assert_refused(patch!(named => new_local), &[place, "`horse`", "#[saved(default"]);
    assert_refused(patch!(named => new_type), &[place, "`gold`", "convert ="]);
    assert_refused(patch!(named => other_wait), &[place, "in what it awaits"]);
    assert_refused(patch!(named => new_cleanup), &[place, "newer than the save"]);
    assert_refused(patch!(named => no_cleanup), &[place, "the cleanup `farewell`"]);
    assert_refused(patch!(named => renamed), &["`quest`", "not in the catalog"]);
}

#[test]
fn text_that_is_no_outline_fails_the_check() {
    let error = named::Listed::outline().check("").unwrap_err();
    assert!(error.to_string().contains("not an outline"));
}
