//! The changes to a pool's settings that could end a stall, as far as its provider has them.

use super::cures::{Change, Cure, Rank};
use crate::forecast::cluster::{Pool, PoolId};
use crate::forecast::settings::{Cordon, Setting};
use crate::model::live::Seconds;

pub(super) fn cure(rank: Rank, pool: PoolId, setting: Setting) -> Cure {
    Cure {
        rank,
        change: Change::Setting(pool, setting),
    }
}

fn can_adjust(pool: &Pool, setting: Setting) -> bool {
    pool.provider.adjustable.contains(&setting.flag())
}

/// The most surge nodes that the pool can be given.
pub fn most_surge(pool: &Pool) -> u32 {
    let (settings, usual) = (pool.settings(), pool.settings_with(&[]));
    match can_adjust(pool, Setting::Surge(0)) {
        _ if settings.in_place && !usual.in_place => 0,
        true => pool.size.nodes,
        false => usual.surge,
    }
}

pub(super) fn in_place(id: PoolId, pool: &Pool) -> Option<Cure> {
    let value = Setting::InPlace(true);
    (!pool.settings().in_place && can_adjust(pool, value)).then(|| cure(Rank::Method, id, value))
}

/// Some providers drain a node for each surge node.
pub fn fewer_cordons(pool: &Pool) -> impl Iterator<Item = Setting> {
    let less_surge = Some(Setting::Surge(1)).filter(|_| pool.fewest_at_once(pool.settings()) > 1);
    less_surge
        .into_iter()
        .chain(gentler_drains(pool).into_iter().flatten())
}

fn gentler_drains(pool: &Pool) -> [Option<Setting>; 2] {
    let settings = pool.settings();
    let fewest = pool.fewest_at_once(settings);
    [
        (Setting::Parallel(fewest), settings.parallel > fewest),
        (
            Setting::Cordon(Cordon::Batch),
            settings.cordon == Cordon::All,
        ),
    ]
    .map(|(value, is_other)| Some(value).filter(|_| is_other && can_adjust(pool, value)))
}

/// The largest amounts are lowered again, once they have worked.
pub(super) fn for_room(id: PoolId, pool: &Pool) -> Vec<Cure> {
    let settings = pool.settings();
    let most = most_surge(pool);
    let more_surge = |count: u32| {
        Some(Setting::Surge(count)).filter(|_| settings.surge < count && count <= most)
    };
    let [fewer_at_once, in_batches] = gentler_drains(pool);
    let passing = [
        more_surge(settings.surge.saturating_add(1)),
        fewer_at_once,
        in_batches,
        more_surge(settings.surge.saturating_add(2)),
    ];
    let more_nodes =
        |count: u32| Some(Setting::Autoscale(settings.autoscale.saturating_add(count)));
    let ranked = [
        (Rank::Passing, &passing[..]),
        (Rank::Capacity, &[more_nodes(2), more_surge(most)]),
        (Rank::Method, &[more_nodes(Pool::MOST_NODES_TRIED)]),
    ];
    let all = ranked
        .into_iter()
        .flat_map(|(rank, values)| values.iter().flatten().map(move |it| cure(rank, id, *it)));
    all.chain(in_place(id, pool)).collect()
}

/// A quarter more than the drain needs, in whole five minutes.
pub fn longer_timeout(pool: &Pool, needs: Seconds) -> Option<Setting> {
    let limit = Setting::DrainTimeout(
        needs
            .checked_add(needs / 4)?
            .checked_next_multiple_of(300)?,
    );
    can_adjust(pool, limit).then_some(limit)
}
