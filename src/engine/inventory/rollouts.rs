//! Argo Rollouts that take their pod template from another object, through `workloadRef`.

use super::{WorkloadId, Workloads};
use crate::model::{Exemption, Labels, PodTemplate, Reference, Selector};

/// Gives each such Rollout its pods' labels. The Rollout runs the pods, so it gets the budget, and
/// the workload that holds the template gets none.
pub(super) fn resolve_templates(workloads: &mut Workloads, templates: &[PodTemplate]) {
    let references: Vec<(WorkloadId, Reference)> = workloads
        .iter()
        .filter_map(|(id, workload)| Some((id, *workload.template_ref.clone()?)))
        .collect();

    for (id, reference) in references {
        let template = take_template(workloads, templates, id, &reference);
        let rollout = &mut workloads[id];
        if let Some(template) = &template
            && rollout.selector.is_empty()
        {
            rollout.selector = template.selector.clone();
        }

        match template {
            Some(template) if !rollout.selector.is_empty() => rollout.labels = template.pod_labels,
            _ => {
                rollout.labels = rollout.selector.match_labels();
                let holder = format!("{} {}", reference.kind, reference.name);
                rollout.exemption = Some(Exemption::NoTemplate(holder));
            }
        }
    }
}

struct Template {
    pod_labels: Labels,
    /// Empty for a PodTemplate, which has none.
    selector: Selector,
}

/// Finds the template that a Rollout refers to. A workload that holds it is marked as exempt.
fn take_template(
    workloads: &mut Workloads,
    templates: &[PodTemplate],
    rollout: WorkloadId,
    reference: &Reference,
) -> Option<Template> {
    let rollout = &workloads[rollout].meta;
    let key = rollout.key_of(reference);

    let Some(holder) = workloads.find(key) else {
        let template = templates
            .iter()
            .find(|template| template.meta.key() == key)?;
        return Some(Template {
            pod_labels: template.pod_labels.clone(),
            selector: Selector::default(),
        });
    };

    let exemption = Exemption::TemplateFor(rollout.title());
    let holder = &mut workloads[holder];
    holder.exemption = Some(exemption);
    Some(Template {
        pod_labels: holder.labels.clone(),
        selector: holder.selector.clone(),
    })
}
