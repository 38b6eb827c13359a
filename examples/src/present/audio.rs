//! Feeds the game's sounds to a mixer that lives on a thread of its own.

use super::mixer::{Meter, Mixer};
use crate::game::News;
use crate::sim::Event;
use framebeat::prelude::*;
use std::sync::{Arc, mpsc};

/// One nova can kill hundreds of bugs at once; nobody hears more than a few of them.
const MAX_REPEATS_PER_FRAME: usize = 2;

pub struct Audio {
    last_reading: mpsc::Receiver<Meter>,
}

impl Audio {
    /// Starts the audio module. It plays until `news` ends.
    pub fn start(handle: &Handle, news: &Signal<Arc<News>>) -> Result<Self, Error> {
        let module = handle.module("audio", Mixer::default)?;
        let (reading, last_reading) = mpsc::channel();
        let mut news = news.subscribe();
        let shutdown = handle.shutdown_requested();
        module.spawn(move |mixer| async move {
            // A mixer that falls far behind skips frames rather than hold the game up.
            while let Some(news) = news.recv().await {
                mixer.with(|mixer| perform(mixer, &news));
            }
            let _ = reading.send(mixer.with(|mixer| mixer.meter()));
            // Having listened for it makes the shutdown wait for the last frames to be mixed.
            drop(shutdown);
        });
        Ok(Self { last_reading })
    }

    /// What was mixed. It is there once the executor has shut down, unless its grace ran out.
    pub fn meter(&self) -> Option<Meter> {
        self.last_reading.try_recv().ok()
    }
}

fn perform(mixer: &mut Mixer, news: &News) {
    let mut played = Vec::new();
    for event in &news.events {
        if let &Event::Sound(sound, place) = event
            && played.iter().filter(|&&other| other == sound).count() < MAX_REPEATS_PER_FRAME
        {
            played.push(sound);
            mixer.play(sound, place - news.viewpoint);
        }
    }
    mixer.mix_until(news.time);
}
