//! The built-in load indices, which an ELIM may override.

use muster_messages::Load;

const MEGABYTE: f64 = (1 << 20) as f64;

/// What stores the index called `name`, given in LSF's unit. `None` unless it is built in.
pub fn setter(name: &str) -> Option<fn(&mut Load, f64)> {
    Some(match name {
        "r15s" => |load, number| load.run_queue_15s = number,
        "r1m" => |load, number| load.run_queue_1m = number,
        "r15m" => |load, number| load.run_queue_15m = number,
        "ut" => |load, number| load.utilisation = number.min(1.0),
        "pg" => |load, number| load.paging = number,
        "io" => |load, number| load.disk_io = number,
        "ls" => |load, number| load.logins = number as u32,
        "it" => |load, number| load.idle_minutes = number,
        "tmp" => |load, number| load.free_tmp_bytes = (number * MEGABYTE) as u64,
        "swp" => |load, number| load.free_swap_bytes = (number * MEGABYTE) as u64,
        "mem" => |load, number| load.free_memory_bytes = (number * MEGABYTE) as u64,
        _ => return None,
    })
}

/// `None` unless a built-in index can have `value`.
pub fn number(value: &str) -> Option<f64> {
    value.parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_index_goes_to_its_field_in_its_unit() {
        let mut load = Load::default();
        for (name, number) in "ut r15s r1m r15m pg io ls it tmp swp mem".split(' ').zip(2..) {
            setter(name).unwrap()(&mut load, number.into());
        }
        let expected = Load {
            utilisation: 1.0,
            run_queue_15s: 3.0,
            run_queue_1m: 4.0,
            run_queue_15m: 5.0,
            paging: 6.0,
            disk_io: 7.0,
            logins: 8,
            idle_minutes: 9.0,
            free_tmp_bytes: 10 << 20,
            free_swap_bytes: 11 << 20,
            free_memory_bytes: 12 << 20,
            ..Load::default()
        };
        assert_eq!(load, expected);
    }
}
