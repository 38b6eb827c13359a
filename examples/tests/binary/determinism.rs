use crate::process::play;

#[test]
fn a_whole_round_is_the_same_on_any_number_of_workers() {
    let round = |workers| play(&format!("--unpaced --agents 200 --seed 7 --workers {workers}"));
    let alone = round(0);

    // The comparison is worth little unless the round goes through everything.
    let mut commentary = alone.commentary().into_iter();
    for moment in ["wave 1", "wave 2", "wave 3", "boss 1", "boss 2", "boss 3", "round 1: victory"] {
        assert!(commentary.any(|line| line.contains(moment)), "no {moment} in {alone:#?}");
    }
    assert!(alone.commentary().iter().any(|line| line.contains("slow motion")), "{alone:#?}");

    for workers in [1, 2, 8] {
        let helped = round(workers);
        assert_eq!(helped.commentary(), alone.commentary(), "{workers} workers");
        assert_eq!(helped.field("checksum"), alone.field("checksum"), "{workers} workers");
    }
}

#[test]
fn the_full_swarm_is_the_same_on_any_number_of_workers() {
    let runs = [0, 1, 2, 8].map(|n| play(&format!("--unpaced --frames 35 --workers {n}")));
    assert!(runs[0].stdout[0].contains("20000 agents"), "{:#?}", runs[0]);
    let checksums = runs.each_ref().map(|run| run.field("checksum"));
    assert_eq!(checksums, [checksums[0]; 4]);
}

#[test]
fn seed_agents_and_frames_each_change_the_checksum() {
    let checksum = |seed, agents, frames| {
        let run = play(&format!("--unpaced --seed {seed} --agents {agents} --frames {frames}"));
        u64::from_str_radix(run.field("checksum"), 16).expect("the checksum is hexadecimal")
    };
    let usual = checksum(1, 100, 30);
    assert_eq!(checksum(1, 100, 30), usual);
    assert_ne!(checksum(2, 100, 30), usual);
    assert_ne!(checksum(1, 101, 30), usual);
    assert_ne!(checksum(1, 100, 31), usual);
}
