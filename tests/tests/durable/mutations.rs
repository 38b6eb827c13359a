//! Seeded damage with checksums that match, so that it reaches the reader, the thaw and the game.

use framebeat_tests::{in_case, watchdog};

use crate::theatre::Theatre;
use crate::wire::{HEADER, SAMPLE, bytes_of, read, seal};

/// Nil, a mark, booleans, the widest integer, a float, and lengths of up to four billion.
const MARKERS: [u8; 13] =
    [0x00, 0x01, 0x7F, 0xC0, 0xC1, 0xC2, 0xC3, 0xC6, 0xCB, 0xCF, 0xDB, 0xDD, 0xDF];

fn mutate(body: &mut Vec<u8>, dice: &mut fastrand::Rng) {
    let at = dice.usize(..body.len());
    let end = body.len().min(at + dice.usize(1..10));
    match dice.u8(..8) {
        0..3 => body[at] ^= 1 << dice.u8(..8),
        3 | 4 => body[at] = MARKERS[dice.usize(..MARKERS.len())],
        5 => drop(body.splice(at..=at, [0xCF].into_iter().chain([0xFF; 8]))),
        6 => drop(body.drain(at..end)),
        _ => drop(body.splice(at..at, body[at..end].to_vec())),
    }
}

#[test]
fn a_mutated_save_is_refused_in_one_line_or_plays_and_saves_again() {
    watchdog(|| {
        let (mut played, mut refused) = (0, 0);
        for seed in 0..3000 {
            in_case(seed, || {
                let (mut body, mut dice) =
                    (SAMPLE[HEADER..].to_vec(), fastrand::Rng::with_seed(seed));
                (0..dice.u8(1..4)).for_each(|_| mutate(&mut body, &mut dice));
                match read(&seal(&body)).and_then(|save| Theatre::thawed(0, &save)) {
                    Ok(mut theatre) => {
                        theatre.play(0..3);
                        Theatre::thawed(0, &read(&bytes_of(&theatre.save())).unwrap()).unwrap();
                        played += 1;
                    }
                    Err(error) => {
                        assert!(!error.to_string().contains(char::is_control), "{error:?}");
                        refused += 1;
                    }
                }
            });
        }
        assert!(played > 100 && refused > 100, "{played} played and {refused} were refused");
    });
}
