//! A signal tells any number of tasks that something happened, without knowing who they are.

use framebeat::prelude::*;

fn main() {
    Executor::new().block_on(async {
        let enemy_died = Signal::new();

        // `next` hears one event, and `subscribe` all of them. Both listen from the call.
        let first_blood = spawn(enemy_died.next());
        let mut deaths = enemy_died.subscribe();
        let score = spawn(async move {
            let mut score = 0;
            while let Some((_, points)) = deaths.recv().await {
                score += points;
            }
            score
        });
        // A reader that falls behind loses the oldest events, and holds nobody up.
        let mut kill_feed = enemy_died.subscribe_with_capacity(2);

        for enemy in [("rat", 5), ("bat", 10), ("ogre", 50), ("dragon", 500)] {
            enemy_died.emit(enemy);
        }
        drop(enemy_died);

        println!("first blood: {:?}", first_blood.await.expect("listening does not panic"));
        println!("score: {}", score.await.expect("adding does not panic"));
        while let Some((name, _)) = kill_feed.recv().await {
            println!("feed: {name}");
        }
        println!("feed: and {} more", kill_feed.missed());
    });
}
