//! How often a CronJob runs.

const MINUTE: u64 = 60;
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;

/// No two runs of the schedule are fewer seconds apart, but for a step that does not divide its field.
pub fn shortest_period(schedule: &str) -> u64 {
    let step =
        |field: &str| field.strip_prefix("*/").and_then(|step| step.parse::<u8>().ok()).map_or(1, u64::from).max(1);
    let is_one_value = |field: &str| field.parse::<u8>().is_ok();
    match schedule.split_whitespace().collect::<Vec<_>>()[..] {
        ["@hourly"] => HOUR,
        ["@daily" | "@midnight" | "@weekly" | "@monthly" | "@yearly" | "@annually"] => DAY,
        [minute, hour, _, _, _] if is_one_value(minute) && is_one_value(hour) => DAY,
        [minute, hour, _, _, _] if is_one_value(minute) => step(hour) * HOUR,
        [minute, _, _, _, _] => step(minute) * MINUTE,
        _ => MINUTE,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_period_goes_by_the_smallest_field_that_varies() {
        let schedules =
            ["* * * * *", "*/15 2 * * *", "0,30 * * * *", "5 */6 * * *", "0 3 * * 1", "@hourly", "*/0 * * * *", ""];
        assert_eq!(schedules.map(shortest_period), [MINUTE, 15 * MINUTE, MINUTE, 6 * HOUR, DAY, HOUR, MINUTE, MINUTE]);
    }
}
