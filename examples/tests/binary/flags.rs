use crate::process::{Arena, play};

#[test]
fn a_bad_value_is_an_error_that_names_its_cause() {
    for (args, cause) in [
        ("--frames many", "--frames"),
        ("--frames -1", "--frames"),
        ("--frames", "--frames"),
        ("--seed 1.5", "--seed"),
        ("--seed 18446744073709551616", "--seed"),
        ("--agents -3", "--agents"),
        ("--agents 1000001", "--agents"),
        ("--workers -1", "--workers"),
        ("--workers 99999999", "workers"),
        ("--turbo", "--turbo"),
    ] {
        let run = Arena::start(args).finish();
        assert!(matches!(run.code, Some(1 | 2)), "{args}: {run:#?}");
        assert!(
            run.stderr.starts_with("error: ") && run.stderr.contains(cause),
            "{args}: {run:#?}"
        );
        assert!(run.stdout.is_empty(), "{args}: {run:#?}");
    }
}

#[test]
fn frames_is_exact_paced_or_not() {
    for pace in ["", "--unpaced"] {
        for frames in ["0", "1", "21"] {
            assert_eq!(
                play(&format!("{pace} --agents 50 --frames {frames}")).field("frames"),
                frames
            );
        }
    }
}

#[test]
fn frames_goes_on_past_the_end_of_a_round() {
    let round = play("--unpaced --agents 0");
    let frames = round.field("frames").parse::<u64>().unwrap() + 70;
    let longer = play(&format!("--unpaced --agents 0 --frames {frames}"));
    assert_eq!(longer.field("frames"), frames.to_string());
    assert_eq!(longer.commentary().iter().filter(|line| line.contains("wave 1:")).count(), 2);
}

#[test]
fn the_summary_has_percentiles_and_every_sample_and_ends_with_the_checksum() {
    let run = play("--unpaced --agents 2000 --frames 30");
    assert!(["p50", "p90", "p99", "max"].iter().all(|p| run.field("frame time").contains(p)));
    assert!(run.field("audio").contains(" 24000 stereo samples"), "{run:#?}");
    assert!(run.stdout.last().unwrap().starts_with("checksum: "), "{run:#?}");
}
