//! Sentences on how each pool is upgraded, what of that is assumed, and how long it takes.

use crate::forecast::settings::{Basis, Cordon, Setting};
use crate::forecast::{Estimate, Forecast, PoolForecast};
use crate::text::words::{self, count, duration};

/// "Replacing 3 nodes (pool=main) one at a time, with 1 surge node."
pub fn of_pool(forecast: &Forecast, pool: &PoolForecast) -> String {
    let settings = pool.settings;
    let verb = if settings.in_place {
        "Restarting"
    } else {
        "Replacing"
    };
    let mut text = format!("{verb} {}", count(pool.nodes, "node"));
    if !pool.name.is_empty() {
        text += &format!(" of {}", pool.name);
    }
    if !forecast.options.nodes.is_empty() {
        text += &format!(" ({})", forecast.options.nodes);
    }
    text += &match settings.parallel {
        1 => " one at a time".to_owned(),
        number => format!(" {number} at a time"),
    };
    let surge = match settings.surge {
        0 => "no surge node".to_owned(),
        number => count(number as usize, "surge node"),
    };
    let cordon = (settings.cordon == Cordon::All).then(|| "all old nodes cordoned".to_owned());
    let autoscale = (settings.autoscale > 0)
        .then(|| format!("up to {} from an autoscaler", settings.autoscale));
    text += &format!(
        ", with {}",
        words::list([surge].into_iter().chain(cordon).chain(autoscale))
    );
    if forecast.changes.is_some() {
        text += &format!(
            ", after {}",
            count(super::changes(forecast).count(), "change")
        );
    }
    text + "."
}

/// Whose ways those are, and where each setting that no flag gave comes from.
pub fn assumptions(forecast: &Forecast, pool: &PoolForecast) -> Vec<String> {
    let arguments = |wanted: Basis| {
        let settings = pool
            .bases
            .iter()
            .filter(|(setting, basis)| *basis == wanted && is_worth_saying(*setting));
        Vec::from_iter(settings.map(|(setting, _)| setting.as_argument())).join(" ")
    };
    let title = pool.provider.title;
    let mut lines = vec![match (
        pool.provider.is_documented_only(),
        forecast.options.provider,
    ) {
        (true, Some(_)) => format!("The provider is {title}, as its documentation describes it."),
        (true, None) => format!(
            "The nodes say that the provider is {title}, taken as its documentation describes it."
        ),
        (false, Some(_)) => "Each is drained by kubectl, in name order.".to_owned(),
        (false, None) => {
            "The nodes name no provider, so each is drained by kubectl, in name order.".to_owned()
        }
    }];
    if let Some(object) = pool
        .configured_by
        .as_ref()
        .filter(|_| !arguments(Basis::Cluster).is_empty())
    {
        lines.push(format!(
            "Read from {}: `{}`.",
            object.title(),
            arguments(Basis::Cluster)
        ));
    }
    if !arguments(Basis::Default).is_empty() {
        lines.push(format!("Assumed: `{}`.", arguments(Basis::Default)));
    }
    lines
}

/// The sentence before has said whether nodes are restarted.
fn is_worth_saying(setting: Setting) -> bool {
    !matches!(
        setting,
        Setting::Cordon(Cordon::Batch) | Setting::InPlace(_) | Setting::DrainTimeout(0)
    )
}

/// What the provider does about a drain that stalls.
pub fn after_a_stall(pool: &PoolForecast) -> String {
    let provider = pool.provider;
    match pool.settings.drain_timeout {
        Some(limit) => format!(
            "After {}, {} {}.",
            duration(limit),
            provider.title,
            provider.then
        ),
        None if provider.passes_over => format!(
            "{} upgrades the other nodes, and waits for ever.",
            provider.title
        ),
        None => format!("{} then waits for ever.", provider.title),
    }
}

/// "about 12 min (4 min to 31 min)".
pub fn length(forecast: &Forecast) -> String {
    let time = forecast.duration;
    format!(
        "about {} ({} to {})",
        duration(time.likely),
        duration(time.low),
        duration(time.high)
    )
}

pub fn basis(estimate: Estimate) -> &'static str {
    if estimate.is_measured {
        "measured"
    } else {
        "assumed"
    }
}

/// Which workloads make the upgrade long, and then what its duration rests on.
pub fn timing(forecast: &Forecast) -> Vec<String> {
    let timing = &forecast.timing;
    let mut lines = Vec::from_iter(timing.slowest.iter().map(|delay| {
        let why = if delay.stop.likely > delay.start.likely {
            format!("{} to stop", duration(delay.stop.likely))
        } else {
            format!(
                "{} to be Ready ({})",
                duration(delay.start.likely),
                basis(delay.start)
            )
        };
        format!(
            "Drains wait {} for {}, whose pods take {why}.",
            duration(delay.seconds),
            delay.workload.title()
        )
    }));

    for pool in &forecast.pools {
        let what = if pool.settings.in_place {
            "restart"
        } else {
            "join"
        };
        let whose = if forecast.pools.len() > 1 && !pool.name.is_empty() {
            format!(" of {}", pool.name)
        } else {
            String::new()
        };
        lines.push(format!(
            "A node{whose} takes {} to {what} ({}).",
            duration(pool.renewal.likely),
            basis(pool.renewal)
        ));
    }
    let starts = match (timing.measured_starts, timing.assumed_starts) {
        (0, 0) => return lines,
        (0, _) => "assumed, since no pod's timestamps show them".to_owned(),
        (_, 0) => "measured, by their timestamps".to_owned(),
        (measured, assumed) => format!(
            "measured for {}, and assumed for {assumed}",
            count(measured, "workload")
        ),
    };
    lines.push(format!(
        "Pods' start-up times are {starts}. Their stops are assumed from hooks and grace periods."
    ));
    lines
}
