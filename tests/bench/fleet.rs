//! Generates the manifests of a large fleet of apps.

use crate::support::{Sandbox, manifests};

const APPS_PER_DIRECTORY: usize = 50;

#[derive(Clone, Copy)]
pub struct Fleet {
    pub workloads: usize,
    pub workloads_per_namespace: usize,
    /// Whether some workloads have a hand-written budget, or a single replica. If not, every
    /// workload needs a generated budget.
    pub has_budgets: bool,
}

impl Fleet {
    pub fn of(workloads: usize) -> Self {
        Self {
            workloads,
            workloads_per_namespace: 50,
            has_budgets: true,
        }
    }

    /// A sandbox with one file for each app, below `apps`.
    pub fn write(self) -> Sandbox {
        let sandbox = Sandbox::new();
        for index in 0..self.workloads {
            let path = format!("apps/team-{}/app-{index}.yaml", index / APPS_PER_DIRECTORY);
            sandbox.write(&path, self.manifests_of(index));
        }
        sandbox
    }

    /// One app's file, about 2.4 kB: a workload, a Service and a ConfigMap. Every third app also
    /// has an HPA, and every fifth a budget.
    pub fn manifests_of(self, index: usize) -> String {
        let is_stateful = index % 10 == 9;
        let fewest_replicas = if self.has_budgets { 1 } else { 2 };
        let app = App {
            name: format!("app-{index}"),
            team: format!("team-{}", index / self.workloads_per_namespace),
            version: format!("1.{index}.0"),
            kind: if is_stateful {
                "StatefulSet"
            } else {
                "Deployment"
            },
            replicas: fewest_replicas + index % 7,
        };

        let mut text = app.workload() + &app.service() + &app.config_map();
        if index.is_multiple_of(3) {
            text += &app.hpa();
        }
        if index.is_multiple_of(5) && self.has_budgets {
            text += &app.budget();
        }
        text
    }
}

struct App {
    name: String,
    /// Also its namespace.
    team: String,
    version: String,
    kind: &'static str,
    replicas: usize,
}

impl App {
    fn object(&self, api_version: &str, kind: &str, body: &str) -> String {
        let name = format!("{}/{}", self.team, self.name);
        manifests::object(api_version, kind, &name, body)
    }

    /// The lines of its labels, with no line end after the last.
    fn labels(&self, indent: usize) -> String {
        let Self { name, team, .. } = self;
        let indent = " ".repeat(indent);
        format!(
            "{indent}app.kubernetes.io/name: {name}\n\
             {indent}app.kubernetes.io/part-of: {team}"
        )
    }

    fn workload(&self) -> String {
        let Self {
            name,
            version,
            replicas,
            ..
        } = self;
        let [labels, selector, pod_labels] = [4, 6, 8].map(|indent| self.labels(indent));
        let env: String = (0..8)
            .map(|n| format!("\n            - name: OPTION_{n}\n              value: choice-{n}"))
            .collect();

        let body = format!(
            r#"  labels:
{labels}
spec:
  replicas: {replicas}
  selector:
    matchLabels:
{selector}
  template:
    metadata:
      labels:
{pod_labels}
        app.kubernetes.io/version: "{version}"
    spec:
      containers:
        - name: app
          image: registry.example/{name}:{version}
          args: ["--listen=:8080", "--verbosity=2"]
          ports:
            - name: http
              containerPort: 8080
          env:{env}
          resources:
            requests:
              cpu: 250m
              memory: 64Mi
            limits:
              memory: 512Mi
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 3"#
        );
        self.object("apps/v1", self.kind, &body)
    }

    fn service(&self) -> String {
        let selector = self.labels(4);
        let body = format!(
            "\
spec:
  selector:
{selector}
  ports:
    - port: 80
      targetPort: http"
        );
        self.object("v1", "Service", &body)
    }

    fn config_map(&self) -> String {
        let mut body = "data:\n  settings.ini: |\n".to_owned();
        for n in 0..20 {
            body += &format!("    option.number.{n}=default\n");
        }
        self.object("v1", "ConfigMap", &body)
    }

    fn hpa(&self) -> String {
        let Self {
            name,
            kind,
            replicas,
            ..
        } = self;
        let body = format!(
            "\
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: {kind}
    name: {name}
  minReplicas: {replicas}
  maxReplicas: 20"
        );
        self.object("autoscaling/v2", "HorizontalPodAutoscaler", &body)
    }

    fn budget(&self) -> String {
        let selector = self.labels(6);
        let body = format!(
            "\
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
{selector}
"
        );
        self.object("policy/v1", "PodDisruptionBudget", &body)
    }
}
