apiVersion: v2
name: placement-guard
description: An admission webhook that refuses workloads whose pods can never be scheduled, and enforces placement policy
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.31.0-0"
keywords: [admission, webhook, scheduling, policy]
