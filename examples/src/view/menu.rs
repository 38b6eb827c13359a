//! How the pause menu looks. [`controls`](crate::controls) says what it does.

use super::hud::{self, BLUE, GOLD, GREY, WHITE};
use crate::controls::{Choice, Menu};
use crate::render::{Draw, DrawList, Layer::Menu as MENU, Pose, SIZE, models, rgb};
use glam::{Vec2, vec2};

const PANEL: Vec2 = vec2(360.0, 250.0);

pub fn record(menu: &Menu, list: &DrawList) {
    if menu.openness == 0.0 {
        return;
    }
    list.fill(MENU, Vec2::ZERO, SIZE, rgb(0x040610), 0.6 * menu.openness);
    let centre = SIZE / 2.0 - Vec2::Y * SIZE.y * (1.0 - menu.openness).powi(3);
    hud::panel(MENU, centre - PANEL / 2.0, PANEL, list);

    for (column, letter) in (0..).zip("PAUSED".chars()) {
        let wave = (menu.clock * 4.0 - column as f32 * 0.7).sin();
        let corner = centre + vec2(column as f32 * 36.0 - 106.0, wave * 5.0 - 100.0);
        let colour = BLUE.lerp(WHITE, wave.max(0.0));
        list.push(MENU, Draw::Letter { corner, letter, size: 4.0, colour });
    }

    for (row, choice) in Choice::ALL.into_iter().enumerate() {
        let top = centre + Vec2::Y * (row as f32 * 38.0 - 40.0);
        let is_chosen = choice == menu.choice();
        if is_chosen {
            let pulse = 0.16 + 0.07 * (menu.clock * 6.0).sin();
            list.fill(MENU, top - vec2(160.0, 8.0), vec2(320.0, 31.0), BLUE, pulse);
            for side in [-1.0, 1.0] {
                let at = top + vec2(side * 120.0, 7.0);
                let pose = Pose { at, facing: Vec2::X * -side * 2.2, stride: menu.clock * 3.0 };
                list.push(MENU, Draw::Figure { model: models::DRONE, pose });
            }
        }
        let label = format!("{choice:?}").to_uppercase();
        list.centred_text(MENU, top, 2.0, if is_chosen { GOLD } else { GREY }, &label);
    }
    let hint = "UP and DOWN choose, ENTER confirms";
    list.centred_text(MENU, centre + Vec2::Y * 90.0, 1.0, GREY, hint);
}
