// This is the file of bindings, game.rs.
mod game;

use game::framebeat::Text;

// This is optional. It runs once, at load.
#[unsafe(no_mangle)]
extern "C" fn framebeat_init() {
    println!("the mod has loaded");
}

#[unsafe(no_mangle)]
extern "C" fn allow_chat(player: u32, line: Text) -> bool {
    let is_command = line.to_string().starts_with('/');
    if is_command {
        game::say(&format!("player {player} tried a command"));
    }
    !is_command
}
