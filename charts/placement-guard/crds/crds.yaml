---
{
  "apiVersion": "apiextensions.k8s.io/v1",
  "kind": "CustomResourceDefinition",
  "metadata": {
    "name": "placementpolicies.placement-guard.io"
  },
  "spec": {
    "group": "placement-guard.io",
    "names": {
      "categories": [
        "placement-guard"
      ],
      "kind": "PlacementPolicy",
      "plural": "placementpolicies",
      "shortNames": [
        "ppol"
      ],
      "singular": "placementpolicy"
    },
    "scope": "Cluster",
    "versions": [
      {
        "additionalPrinterColumns": [
          {
            "jsonPath": ".spec.action",
            "name": "Action",
            "type": "string"
          },
          {
            "jsonPath": ".spec.trial",
            "name": "Trial",
            "type": "boolean"
          },
          {
            "jsonPath": ".status.conditions[?(@.type==\"Ready\")].status",
            "name": "Ready",
            "type": "string"
          },
          {
            "jsonPath": ".status.selector",
            "name": "Selector",
            "type": "string"
          },
          {
            "jsonPath": ".status.matchedNamespaces",
            "name": "Namespaces",
            "type": "integer"
          },
          {
            "jsonPath": ".status.violations",
            "name": "Violations",
            "type": "integer"
          },
          {
            "jsonPath": ".status.stranded",
            "name": "Stranded",
            "type": "integer"
          },
          {
            "jsonPath": ".status.nodes",
            "name": "Nodes",
            "priority": 1,
            "type": "string"
          },
          {
            "jsonPath": ".metadata.creationTimestamp",
            "name": "Age",
            "type": "date"
          }
        ],
        "name": "v1alpha1",
        "schema": {
          "openAPIV3Schema": {
            "description": "PlacementPolicy gives pods placement defaults, and holds workloads to placement requirements.",
            "properties": {
              "spec": {
                "description": "Placement defaults and requirements for the pods that it matches. All matching policies apply, and the strictest\naction wins.",
                "properties": {
                  "action": {
                    "default": "Deny",
                    "description": "What a broken requirement leads to. It has no effect on the defaults: to try those out, set trial.",
                    "enum": [
                      "Deny",
                      "Warn",
                      "Audit",
                      null
                    ],
                    "nullable": true,
                    "type": "string"
                  },
                  "assume": {
                    "description": "What other webhooks do to the pods, such as injecting a sidecar. It changes no pod, and can lead to a denial\nwhatever the action is. Use podSelector to leave out the pods that opt out of the sidecar or already have it.",
                    "nullable": true,
                    "properties": {
                      "requests": {
                        "additionalProperties": {
                          "pattern": "^\\+?([0-9]+(\\.[0-9]*)?|\\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$",
                          "x-kubernetes-int-or-string": true
                        },
                        "description": "What is added to each pod's requests, as with a sidecar. Those of several policies add up.",
                        "maxProperties": 16,
                        "nullable": true,
                        "type": "object",
                        "x-kubernetes-validations": [
                          {
                            "message": "each key must be cpu, memory, ephemeral-storage, hugepages-SIZE or a name with a /",
                            "rule": "self.all(name, name in ['cpu', 'memory', 'ephemeral-storage'] || name.startsWith('hugepages-') || name.contains('/'))"
                          }
                        ]
                      },
                      "resources": {
                        "description": "Resources that pods get although no node lists them. A name may start or end with `*`.",
                        "items": {
                          "type": "string"
                        },
                        "maxItems": 64,
                        "nullable": true,
                        "type": "array"
                      },
                      "tolerations": {
                        "description": "Tolerations that each pod is given.",
                        "items": {
                          "properties": {
                            "effect": {
                              "description": "The taint's effect. Without it, every effect.",
                              "enum": [
                                "",
                                "NoSchedule",
                                "PreferNoSchedule",
                                "NoExecute"
                              ],
                              "nullable": true,
                              "type": "string"
                            },
                            "key": {
                              "description": "The taint's key. Without it, every key.",
                              "maxLength": 317,
                              "nullable": true,
                              "pattern": "^(([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$",
                              "type": "string"
                            },
                            "operator": {
                              "description": "Equal, the default, compares the value. Exists accepts any.",
                              "enum": [
                                "",
                                "Equal",
                                "Exists"
                              ],
                              "nullable": true,
                              "type": "string"
                            },
                            "tolerationSeconds": {
                              "description": "How long the pod stays on a node that has a NoExecute taint.",
                              "format": "int64",
                              "nullable": true,
                              "type": "integer"
                            },
                            "value": {
                              "description": "The taint's value.",
                              "maxLength": 63,
                              "nullable": true,
                              "pattern": "^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$",
                              "type": "string"
                            }
                          },
                          "type": "object",
                          "x-kubernetes-validations": [
                            {
                              "message": "a toleration without a key needs the operator Exists",
                              "rule": "(has(self.key) && size(self.key) > 0) || (has(self.operator) && self.operator == 'Exists')"
                            },
                            {
                              "message": "the operator Exists takes no value",
                              "rule": "!has(self.operator) || self.operator != 'Exists' || !has(self.value) || size(self.value) == 0"
                            },
                            {
                              "message": "tolerationSeconds needs the effect NoExecute",
                              "rule": "!has(self.tolerationSeconds) || (has(self.effect) && self.effect == 'NoExecute')"
                            }
                          ]
                        },
                        "maxItems": 64,
                        "nullable": true,
                        "type": "array"
                      }
                    },
                    "type": "object"
                  },
                  "defaults": {
                    "description": "What is added to a Pod when it is created. Nothing that its author wrote is replaced, and templates are never\npatched, since that causes GitOps drift. Policies apply in name order, and the annotation\n`placement-guard.io/policies` names them. When the pod is applied again, it keeps what the annotation\n`placement-guard.io/added` records, and gets nothing new. Mirror pods get nothing, and the pods of a DaemonSet\nonly tolerations.",
                    "nullable": true,
                    "properties": {
                      "antiAffinity": {
                        "description": "Preferred anti-affinity between the replicas of a workload, unless the pod has a term with the key. It selects\nthe pod's labels, without those that vary by pod or revision, and skips a pod that has no others.",
                        "items": {
                          "properties": {
                            "topologyKey": {
                              "description": "The node label whose values are the domains to keep apart.",
                              "maxLength": 317,
                              "pattern": "^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$",
                              "type": "string"
                            },
                            "weight": {
                              "description": "How strongly, from 1 to 100. The default is 100.",
                              "format": "int32",
                              "maximum": 100.0,
                              "minimum": 1.0,
                              "nullable": true,
                              "type": "integer"
                            }
                          },
                          "required": [
                            "topologyKey"
                          ],
                          "type": "object"
                        },
                        "maxItems": 16,
                        "nullable": true,
                        "type": "array"
                      },
                      "nodeAffinity": {
                        "description": "Required terms are ANDed into each of the pod's required terms, unless that would make more than 256.\nPreferences are appended.",
                        "nullable": true,
                        "properties": {
                          "preferredDuringSchedulingIgnoredDuringExecution": {
                            "description": "The nodes that the pod would rather run on.",
                            "items": {
                              "properties": {
                                "preference": {
                                  "description": "The nodes that are preferred.",
                                  "properties": {
                                    "matchExpressions": {
                                      "description": "Requirements on the node's labels, which must all hold.",
                                      "items": {
                                        "properties": {
                                          "key": {
                                            "description": "The label's key.",
                                            "maxLength": 317,
                                            "pattern": "^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$",
                                            "type": "string"
                                          },
                                          "operator": {
                                            "description": "How the label relates to the values.",
                                            "enum": [
                                              "In",
                                              "NotIn",
                                              "Exists",
                                              "DoesNotExist",
                                              "Gt",
                                              "Lt"
                                            ],
                                            "type": "string"
                                          },
                                          "values": {
                                            "description": "The values for In and NotIn, or the one integer for Gt and Lt.",
                                            "items": {
                                              "maxLength": 63,
                                              "pattern": "^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$",
                                              "type": "string"
                                            },
                                            "nullable": true,
                                            "type": "array"
                                          }
                                        },
                                        "required": [
                                          "key",
                                          "operator"
                                        ],
                                        "type": "object",
                                        "x-kubernetes-validations": [
                                          {
                                            "message": "Exists and DoesNotExist take no values; the other operators need them",
                                            "rule": "(self.operator in ['Exists', 'DoesNotExist']) != (has(self.values) && size(self.values) > 0)"
                                          },
                                          {
                                            "message": "Gt and Lt take one integer",
                                            "rule": "!(self.operator in ['Gt', 'Lt']) || (has(self.values) && size(self.values) == 1 && self.values[0].matches('^[0-9]{1,18}$'))"
                                          }
                                        ]
                                      },
                                      "maxItems": 32,
                                      "nullable": true,
                                      "type": "array"
                                    },
                                    "matchFields": {
                                      "description": "Requirements on the node's name, which must all hold.",
                                      "items": {
                                        "properties": {
                                          "key": {
                                            "description": "Always metadata.name.",
                                            "enum": [
                                              "metadata.name"
                                            ],
                                            "type": "string"
                                          },
                                          "operator": {
                                            "description": "Whether the node must or must not have the name.",
                                            "enum": [
                                              "In",
                                              "NotIn"
                                            ],
                                            "type": "string"
                                          },
                                          "values": {
                                            "description": "One node name.",
                                            "items": {
                                              "pattern": "^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$",
                                              "type": "string"
                                            },
                                            "maxItems": 1,
                                            "minItems": 1,
                                            "type": "array"
                                          }
                                        },
                                        "required": [
                                          "key",
                                          "operator",
                                          "values"
                                        ],
                                        "type": "object"
                                      },
                                      "maxItems": 32,
                                      "nullable": true,
                                      "type": "array"
                                    }
                                  },
                                  "type": "object",
                                  "x-kubernetes-validations": [
                                    {
                                      "message": "an empty term matches no node",
                                      "rule": "(has(self.matchExpressions) && size(self.matchExpressions) > 0) || (has(self.matchFields) && size(self.matchFields) > 0)"
                                    }
                                  ]
                                },
                                "weight": {
                                  "description": "How strongly, from 1 to 100.",
                                  "format": "int32",
                                  "maximum": 100.0,
                                  "minimum": 1.0,
                                  "type": "integer"
                                }
                              },
                              "required": [
                                "preference",
                                "weight"
                              ],
                              "type": "object"
                            },
                            "maxItems": 16,
                            "nullable": true,
                            "type": "array"
                          },
                          "requiredDuringSchedulingIgnoredDuringExecution": {
                            "description": "The nodes that the pod must run on.",
                            "nullable": true,
                            "properties": {
                              "nodeSelectorTerms": {
                                "description": "A node must meet one of these.",
                                "items": {
                                  "properties": {
                                    "matchExpressions": {
                                      "description": "Requirements on the node's labels, which must all hold.",
                                      "items": {
                                        "properties": {
                                          "key": {
                                            "description": "The label's key.",
                                            "maxLength": 317,
                                            "pattern": "^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$",
                                            "type": "string"
                                          },
                                          "operator": {
                                            "description": "How the label relates to the values.",
                                            "enum": [
                                              "In",
                                              "NotIn",
                                              "Exists",
                                              "DoesNotExist",
                                              "Gt",
                                              "Lt"
                                            ],
                                            "type": "string"
                                          },
                                          "values": {
                                            "description": "The values for In and NotIn, or the one integer for Gt and Lt.",
                                            "items": {
                                              "maxLength": 63,
                                              "pattern": "^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$",
                                              "type": "string"
                                            },
                                            "nullable": true,
                                            "type": "array"
                                          }
                                        },
                                        "required": [
                                          "key",
                                          "operator"
                                        ],
                                        "type": "object",
                                        "x-kubernetes-validations": [
                                          {
                                            "message": "Exists and DoesNotExist take no values; the other operators need them",
                                            "rule": "(self.operator in ['Exists', 'DoesNotExist']) != (has(self.values) && size(self.values) > 0)"
                                          },
                                          {
                                            "message": "Gt and Lt take one integer",
                                            "rule": "!(self.operator in ['Gt', 'Lt']) || (has(self.values) && size(self.values) == 1 && self.values[0].matches('^[0-9]{1,18}$'))"
                                          }
                                        ]
                                      },
                                      "maxItems": 32,
                                      "nullable": true,
                                      "type": "array"
                                    },
                                    "matchFields": {
                                      "description": "Requirements on the node's name, which must all hold.",
                                      "items": {
                                        "properties": {
                                          "key": {
                                            "description": "Always metadata.name.",
                                            "enum": [
                                              "metadata.name"
                                            ],
                                            "type": "string"
                                          },
                                          "operator": {
                                            "description": "Whether the node must or must not have the name.",
                                            "enum": [
                                              "In",
                                              "NotIn"
                                            ],
                                            "type": "string"
                                          },
                                          "values": {
                                            "description": "One node name.",
                                            "items": {
                                              "pattern": "^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$",
                                              "type": "string"
                                            },
                                            "maxItems": 1,
                                            "minItems": 1,
                                            "type": "array"
                                          }
                                        },
                                        "required": [
                                          "key",
                                          "operator",
                                          "values"
                                        ],
                                        "type": "object"
                                      },
                                      "maxItems": 32,
                                      "nullable": true,
                                      "type": "array"
                                    }
                                  },
                                  "type": "object",
                                  "x-kubernetes-validations": [
                                    {
                                      "message": "an empty term matches no node",
                                      "rule": "(has(self.matchExpressions) && size(self.matchExpressions) > 0) || (has(self.matchFields) && size(self.matchFields) > 0)"
                                    }
                                  ]
                                },
                                "maxItems": 16,
                                "minItems": 1,
                                "type": "array"
                              }
                            },
                            "required": [
                              "nodeSelectorTerms"
                            ],
                            "type": "object"
                          }
                        },
                        "type": "object"
                      },
                      "nodeSelector": {
                        "additionalProperties": {
                          "maxLength": 63,
                          "pattern": "^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$",
                          "type": "string"
                        },
                        "description": "Each entry is added unless the pod's nodeSelector has its key. A pod that names its node gets it too.",
                        "maxProperties": 64,
                        "nullable": true,
                        "type": "object",
                        "x-kubernetes-validations": [
                          {
                            "message": "each key must be a valid label key",
                            "rule": "self.all(key, key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))"
                          }
                        ]
                      },
                      "tolerations": {
                        "description": "Each is added unless the pod has a toleration with its key, or one for every key that covers it.",
                        "items": {
                          "properties": {
                            "effect": {
                              "description": "The taint's effect. Without it, every effect.",
                              "enum": [
                                "",
                                "NoSchedule",
                                "PreferNoSchedule",
                                "NoExecute"
                              ],
                              "nullable": true,
                              "type": "string"
                            },
                            "key": {
                              "description": "The taint's key. Without it, every key.",
                              "maxLength": 317,
                              "nullable": true,
                              "pattern": "^(([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$",
                              "type": "string"
                            },
                            "operator": {
                              "description": "Equal, the default, compares the value. Exists accepts any.",
                              "enum": [
                                "",
                                "Equal",
                                "Exists"
                              ],
                              "nullable": true,
                              "type": "string"
                            },
                            "tolerationSeconds": {
                              "description": "How long the pod stays on a node that has a NoExecute taint.",
                              "format": "int64",
                              "nullable": true,
                              "type": "integer"
                            },
                            "value": {
                              "description": "The taint's value.",
                              "maxLength": 63,
                              "nullable": true,
                              "pattern": "^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$",
                              "type": "string"
                            }
                          },
                          "type": "object",
                          "x-kubernetes-validations": [
                            {
                              "message": "a toleration without a key needs the operator Exists",
                              "rule": "(has(self.key) && size(self.key) > 0) || (has(self.operator) && self.operator == 'Exists')"
                            },
                            {
                              "message": "the operator Exists takes no value",
                              "rule": "!has(self.operator) || self.operator != 'Exists' || !has(self.value) || size(self.value) == 0"
                            },
                            {
                              "message": "tolerationSeconds needs the effect NoExecute",
                              "rule": "!has(self.tolerationSeconds) || (has(self.effect) && self.effect == 'NoExecute')"
                            }
                          ]
                        },
                        "maxItems": 64,
                        "nullable": true,
                        "type": "array"
                      },
                      "topologySpread": {
                        "description": "Spread of the replicas of a workload, unless the pod has a constraint with the key. It is ScheduleAnyway, since\na hard rule could strand running workloads. It selects as antiAffinity does, within a Deployment's revision. Any\nconstraint switches off the scheduler's default spread over nodes, so a pod that had none gets that as a\nconstraint too.",
                        "items": {
                          "properties": {
                            "maxSkew": {
                              "description": "The difference between domains that is acceptable. The default is 1.",
                              "format": "int32",
                              "minimum": 1.0,
                              "nullable": true,
                              "type": "integer"
                            },
                            "topologyKey": {
                              "description": "The node label whose values are the domains to spread over.",
                              "maxLength": 317,
                              "pattern": "^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$",
                              "type": "string"
                            }
                          },
                          "required": [
                            "topologyKey"
                          ],
                          "type": "object"
                        },
                        "maxItems": 16,
                        "nullable": true,
                        "type": "array"
                      }
                    },
                    "type": "object"
                  },
                  "denyControllerPods": {
                    "description": "Also deny what controllers create. Off by default, so that a new policy does not take running workloads down.\nWith it, an update that starts a rollout is denied for any violation, even an old one, since its pods would be\nrefused.",
                    "nullable": true,
                    "type": "boolean"
                  },
                  "exceptions": {
                    "description": "Workloads that are excused from requirements. They still get the defaults, and are still held to rules and other\npolicies. Every field of an exception must match, and whoever may write the named object can use it. It also\ncovers what built-in controllers and listed operators create for that object, but not a Job that someone creates\nfrom a CronJob by hand. If an operator puts another kind in between, such as a StrimziPodSet, name that too. An\nowner reference to a custom resource that is older than the exception cannot be verified, and is trusted once\nany operator is listed. In a namespace with an exception, a workload that breaks the policy cannot be given a\nnew owner by hand.",
                    "items": {
                      "description": "Every field that is listed must match. Names are exact, and take no pattern.",
                      "properties": {
                        "expires": {
                          "description": "When it ends, such as 2027-06-01T00:00:00Z. Without it, never. The workload gets a warning for the last 14 days.\nAfterwards it is grandfathered, or with denyControllerPods its next pod is refused.",
                          "format": "date-time",
                          "nullable": true,
                          "pattern": "^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$",
                          "type": "string"
                        },
                        "kinds": {
                          "description": "Its kind is one of these, such as DaemonSet. Without it, any kind.",
                          "items": {
                            "pattern": "^[A-Z][A-Za-z0-9]*$",
                            "type": "string"
                          },
                          "maxItems": 256,
                          "minItems": 1,
                          "nullable": true,
                          "type": "array"
                        },
                        "names": {
                          "description": "Its name is one of these. Without it, any name.",
                          "items": {
                            "maxLength": 253,
                            "pattern": "^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$",
                            "type": "string"
                          },
                          "maxItems": 256,
                          "minItems": 1,
                          "nullable": true,
                          "type": "array"
                        },
                        "namespaces": {
                          "description": "The workload's namespace is one of these.",
                          "items": {
                            "pattern": "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$",
                            "type": "string"
                          },
                          "maxItems": 256,
                          "minItems": 1,
                          "type": "array"
                        },
                        "reason": {
                          "description": "Why it is granted.",
                          "maxLength": 500,
                          "pattern": "\\S",
                          "type": "string"
                        },
                        "requirements": {
                          "description": "The keys of require that it is excused from. Without it, all of them.",
                          "items": {
                            "description": "A key of `require`.",
                            "enum": [
                              "nodes",
                              "allowedTolerations",
                              "forbiddenTaints",
                              "forbiddenFields",
                              "allowedNodeLabelKeys",
                              "allowedTopologyKeys",
                              "allowedPriorityClasses",
                              "allowedRuntimeClasses",
                              "spread"
                            ],
                            "type": "string"
                          },
                          "maxItems": 256,
                          "minItems": 1,
                          "nullable": true,
                          "type": "array"
                        }
                      },
                      "required": [
                        "namespaces",
                        "reason"
                      ],
                      "type": "object"
                    },
                    "maxItems": 256,
                    "nullable": true,
                    "type": "array"
                  },
                  "match": {
                    "description": "Which pods the policy is for. Without it, all of them.",
                    "nullable": true,
                    "properties": {
                      "namespaceSelector": {
                        "description": "Selects namespaces by their labels. It is no security boundary if tenants can label their namespaces.",
                        "nullable": true,
                        "properties": {
                          "matchExpressions": {
                            "description": "Requirements that must all hold.",
                            "items": {
                              "properties": {
                                "key": {
                                  "description": "The label's key.",
                                  "maxLength": 317,
                                  "pattern": "^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$",
                                  "type": "string"
                                },
                                "operator": {
                                  "description": "How the label relates to the values.",
                                  "enum": [
                                    "In",
                                    "NotIn",
                                    "Exists",
                                    "DoesNotExist"
                                  ],
                                  "type": "string"
                                },
                                "values": {
                                  "description": "The values for In and NotIn.",
                                  "items": {
                                    "maxLength": 63,
                                    "pattern": "^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$",
                                    "type": "string"
                                  },
                                  "nullable": true,
                                  "type": "array"
                                }
                              },
                              "required": [
                                "key",
                                "operator"
                              ],
                              "type": "object",
                              "x-kubernetes-validations": [
                                {
                                  "message": "In and NotIn need values; Exists and DoesNotExist take none",
                                  "rule": "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)"
                                }
                              ]
                            },
                            "maxItems": 32,
                            "nullable": true,
                            "type": "array"
                          },
                          "matchLabels": {
                            "additionalProperties": {
                              "maxLength": 63,
                              "pattern": "^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$",
                              "type": "string"
                            },
                            "description": "Labels that must all be present, with these values.",
                            "maxProperties": 64,
                            "nullable": true,
                            "type": "object",
                            "x-kubernetes-validations": [
                              {
                                "message": "each key must be a valid label key",
                                "rule": "self.all(key, key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))"
                              }
                            ]
                          }
                        },
                        "type": "object"
                      },
                      "podSelector": {
                        "description": "Selects pods by their labels. Authors choose those labels, so this is no security boundary.",
                        "nullable": true,
                        "properties": {
                          "matchExpressions": {
                            "description": "Requirements that must all hold.",
                            "items": {
                              "properties": {
                                "key": {
                                  "description": "The label's key.",
                                  "maxLength": 317,
                                  "pattern": "^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$",
                                  "type": "string"
                                },
                                "operator": {
                                  "description": "How the label relates to the values.",
                                  "enum": [
                                    "In",
                                    "NotIn",
                                    "Exists",
                                    "DoesNotExist"
                                  ],
                                  "type": "string"
                                },
                                "values": {
                                  "description": "The values for In and NotIn.",
                                  "items": {
                                    "maxLength": 63,
                                    "pattern": "^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$",
                                    "type": "string"
                                  },
                                  "nullable": true,
                                  "type": "array"
                                }
                              },
                              "required": [
                                "key",
                                "operator"
                              ],
                              "type": "object",
                              "x-kubernetes-validations": [
                                {
                                  "message": "In and NotIn need values; Exists and DoesNotExist take none",
                                  "rule": "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)"
                                }
                              ]
                            },
                            "maxItems": 32,
                            "nullable": true,
                            "type": "array"
                          },
                          "matchLabels": {
                            "additionalProperties": {
                              "maxLength": 63,
                              "pattern": "^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$",
                              "type": "string"
                            },
                            "description": "Labels that must all be present, with these values.",
                            "maxProperties": 64,
                            "nullable": true,
                            "type": "object",
                            "x-kubernetes-validations": [
                              {
                                "message": "each key must be a valid label key",
                                "rule": "self.all(key, key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))"
                              }
                            ]
                          }
                        },
                        "type": "object"
                      }
                    },
                    "type": "object"
                  },
                  "message": {
                    "description": "Text that is added to the policy's findings, such as whom to ask.",
                    "maxLength": 500,
                    "nullable": true,
                    "type": "string"
                  },
                  "require": {
                    "description": "What must hold of a pod once it has its defaults. These never count as violations: the matching policies' own\ndefaults, what the DaemonSet controller adds, the memory-pressure toleration of PodTolerationRestriction, and\nKubernetes' two default NoExecute tolerations up to 300 seconds. What a RuntimeClass adds does count, and so\ndoes requesting an extended resource, as tolerating its taint.",
                    "nullable": true,
                    "properties": {
                      "allowedNodeLabelKeys": {
                        "description": "The only label keys that nodeSelector and node affinity may use. matchFields counts as kubernetes.io/hostname.",
                        "items": {
                          "maxLength": 317,
                          "pattern": "^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$",
                          "type": "string"
                        },
                        "nullable": true,
                        "type": "array"
                      },
                      "allowedPriorityClasses": {
                        "description": "The only PriorityClasses that a pod may name. Naming none is allowed.",
                        "items": {
                          "type": "string"
                        },
                        "nullable": true,
                        "type": "array"
                      },
                      "allowedRuntimeClasses": {
                        "description": "The only RuntimeClasses that a pod may name. Naming none is allowed.",
                        "items": {
                          "type": "string"
                        },
                        "nullable": true,
                        "type": "array"
                      },
                      "allowedTolerations": {
                        "description": "Each of the pod's tolerations must be no wider than one of these, in key, value, effect and seconds. An empty\nlist allows none. If your API server's default NoExecute tolerations are longer than 300 seconds, list them\nhere.",
                        "items": {
                          "properties": {
                            "effect": {
                              "description": "The taint's effect. Without it, every effect.",
                              "enum": [
                                "",
                                "NoSchedule",
                                "PreferNoSchedule",
                                "NoExecute"
                              ],
                              "nullable": true,
                              "type": "string"
                            },
                            "key": {
                              "description": "The taint's key. Without it, every key.",
                              "maxLength": 317,
                              "nullable": true,
                              "pattern": "^(([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$",
                              "type": "string"
                            },
                            "operator": {
                              "description": "Equal, the default, compares the value. Exists accepts any.",
                              "enum": [
                                "",
                                "Equal",
                                "Exists"
                              ],
                              "nullable": true,
                              "type": "string"
                            },
                            "tolerationSeconds": {
                              "description": "How long the pod stays on a node that has a NoExecute taint.",
                              "format": "int64",
                              "nullable": true,
                              "type": "integer"
                            },
                            "value": {
                              "description": "The taint's value.",
                              "maxLength": 63,
                              "nullable": true,
                              "pattern": "^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$",
                              "type": "string"
                            }
                          },
                          "type": "object",
                          "x-kubernetes-validations": [
                            {
                              "message": "a toleration without a key needs the operator Exists",
                              "rule": "(has(self.key) && size(self.key) > 0) || (has(self.operator) && self.operator == 'Exists')"
                            },
                            {
                              "message": "the operator Exists takes no value",
                              "rule": "!has(self.operator) || self.operator != 'Exists' || !has(self.value) || size(self.value) == 0"
                            },
                            {
                              "message": "tolerationSeconds needs the effect NoExecute",
                              "rule": "!has(self.tolerationSeconds) || (has(self.effect) && self.effect == 'NoExecute')"
                            }
                          ]
                        },
                        "maxItems": 64,
                        "nullable": true,
                        "type": "array"
                      },
                      "allowedTopologyKeys": {
                        "description": "The only topology keys that pod affinity, anti-affinity and spread may use.",
                        "items": {
                          "maxLength": 317,
                          "pattern": "^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$",
                          "type": "string"
                        },
                        "nullable": true,
                        "type": "array"
                      },
                      "forbiddenFields": {
                        "description": "Placement fields that authors may not use. matchFields counts as nodeName.",
                        "items": {
                          "enum": [
                            "nodeName",
                            "nodeSelector",
                            "nodeAffinity",
                            "podAffinity",
                            "podAntiAffinity",
                            "crossNamespaceAffinity"
                          ],
                          "type": "string"
                        },
                        "nullable": true,
                        "type": "array"
                      },
                      "forbiddenTaints": {
                        "description": "The pod may not tolerate these taints, nor name a node that has one or is unknown.",
                        "items": {
                          "properties": {
                            "effect": {
                              "description": "The taint's effect. Without it, any effect.",
                              "enum": [
                                "NoSchedule",
                                "PreferNoSchedule",
                                "NoExecute",
                                null
                              ],
                              "nullable": true,
                              "type": "string"
                            },
                            "key": {
                              "description": "The taint's key.",
                              "maxLength": 317,
                              "pattern": "^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$",
                              "type": "string"
                            },
                            "value": {
                              "description": "The taint's value. Without it, any value.",
                              "maxLength": 63,
                              "nullable": true,
                              "pattern": "^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$",
                              "type": "string"
                            }
                          },
                          "required": [
                            "key"
                          ],
                          "type": "object"
                        },
                        "maxItems": 64,
                        "nullable": true,
                        "type": "array"
                      },
                      "nodes": {
                        "description": "The pod's nodeSelector and every term of its required node affinity must keep it to nodes with these labels,\nwhatever nodes exist.",
                        "nullable": true,
                        "properties": {
                          "matchExpressions": {
                            "description": "Requirements that must all hold.",
                            "items": {
                              "properties": {
                                "key": {
                                  "description": "The label's key.",
                                  "maxLength": 317,
                                  "pattern": "^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$",
                                  "type": "string"
                                },
                                "operator": {
                                  "description": "How the label relates to the values.",
                                  "enum": [
                                    "In",
                                    "NotIn",
                                    "Exists",
                                    "DoesNotExist"
                                  ],
                                  "type": "string"
                                },
                                "values": {
                                  "description": "The values for In and NotIn.",
                                  "items": {
                                    "maxLength": 63,
                                    "pattern": "^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$",
                                    "type": "string"
                                  },
                                  "nullable": true,
                                  "type": "array"
                                }
                              },
                              "required": [
                                "key",
                                "operator"
                              ],
                              "type": "object",
                              "x-kubernetes-validations": [
                                {
                                  "message": "In and NotIn need values; Exists and DoesNotExist take none",
                                  "rule": "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)"
                                }
                              ]
                            },
                            "maxItems": 32,
                            "nullable": true,
                            "type": "array"
                          },
                          "matchLabels": {
                            "additionalProperties": {
                              "maxLength": 63,
                              "pattern": "^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$",
                              "type": "string"
                            },
                            "description": "Labels that must all be present, with these values.",
                            "maxProperties": 64,
                            "nullable": true,
                            "type": "object",
                            "x-kubernetes-validations": [
                              {
                                "message": "each key must be a valid label key",
                                "rule": "self.all(key, key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))"
                              }
                            ]
                          }
                        },
                        "type": "object"
                      },
                      "spread": {
                        "description": "Workloads must spread their replicas, by a hard or soft constraint or anti-affinity that selects the pod itself.",
                        "items": {
                          "properties": {
                            "fromReplicas": {
                              "description": "The number of replicas from which it applies. The default is 2. An autoscaler can get past it.",
                              "format": "int32",
                              "minimum": 0.0,
                              "nullable": true,
                              "type": "integer"
                            },
                            "topologyKey": {
                              "description": "The node label whose values are the domains to spread over.",
                              "maxLength": 317,
                              "pattern": "^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$",
                              "type": "string"
                            }
                          },
                          "required": [
                            "topologyKey"
                          ],
                          "type": "object"
                        },
                        "nullable": true,
                        "type": "array"
                      }
                    },
                    "type": "object"
                  },
                  "rules": {
                    "additionalProperties": {
                      "description": "What happens because of a finding, from the mildest to the strictest.",
                      "enum": [
                        "Ignore",
                        "Audit",
                        "Warn",
                        "Deny"
                      ],
                      "type": "string"
                    },
                    "description": "The action for other rules, by rule id: Deny, Warn, Audit or Ignore. Workloads cannot silence these rules.",
                    "maxProperties": 64,
                    "nullable": true,
                    "type": "object",
                    "x-kubernetes-validations": [
                      {
                        "message": "the keys must be rule ids: invalid-syntax, unknown-field, never-matches, pods-rejected, quota, unschedulable, pending, rollout-deadlock, stuck-pod, apply-order, single-node-volume, blocks-drain, strands-workloads, autoscaler-maximum, mixed-os, preference-matches-nothing, selector-matches-nothing, ineffective-exclusion, tolerates-everything, node-name, deprecated-label, suspicious-quantity",
                        "rule": "self.all(id, id in [\"invalid-syntax\",\"unknown-field\",\"never-matches\",\"pods-rejected\",\"quota\",\"unschedulable\",\"pending\",\"rollout-deadlock\",\"stuck-pod\",\"apply-order\",\"single-node-volume\",\"blocks-drain\",\"strands-workloads\",\"autoscaler-maximum\",\"mixed-os\",\"preference-matches-nothing\",\"selector-matches-nothing\",\"ineffective-exclusion\",\"tolerates-everything\",\"node-name\",\"deprecated-label\",\"suspicious-quantity\"])"
                      }
                    ]
                  },
                  "trial": {
                    "description": "Patch nothing and deny nothing, and report the workloads that the policy would deny or strand. A trial is\nchecked beside the policies in force and without other trials, and changes no exit status. With `action: Audit`\nit warns nobody. With defaults, assume or rules, it costs the webhook one more simulation for each workload.",
                    "nullable": true,
                    "type": "boolean"
                  }
                },
                "type": "object"
              },
              "status": {
                "description": "What the auditor found among the existing workloads. For a trial, and outside enforce mode, it is what enforcement would do.",
                "nullable": true,
                "properties": {
                  "conditions": {
                    "default": [],
                    "description": "Ready is True with the reason InForce or Trial, and False with the reason Invalid if the policy cannot be used.",
                    "items": {
                      "properties": {
                        "lastTransitionTime": {
                          "description": "When the status last changed between True and False.",
                          "type": "string"
                        },
                        "message": {
                          "description": "The same in a sentence.",
                          "type": "string"
                        },
                        "observedGeneration": {
                          "description": "The generation of the policy that was audited.",
                          "format": "int64",
                          "nullable": true,
                          "type": "integer"
                        },
                        "reason": {
                          "description": "InForce, Trial or Invalid.",
                          "type": "string"
                        },
                        "status": {
                          "description": "True or False.",
                          "type": "string"
                        },
                        "type": {
                          "description": "Always Ready.",
                          "type": "string"
                        }
                      },
                      "required": [
                        "lastTransitionTime",
                        "message",
                        "reason",
                        "status",
                        "type"
                      ],
                      "type": "object"
                    },
                    "type": "array",
                    "x-kubernetes-list-map-keys": [
                      "type"
                    ],
                    "x-kubernetes-list-type": "map"
                  },
                  "examples": {
                    "description": "The first five workloads that break it or that it strands.",
                    "items": {
                      "type": "string"
                    },
                    "nullable": true,
                    "type": "array"
                  },
                  "excepted": {
                    "description": "How many of them an exception excuses.",
                    "format": "int64",
                    "nullable": true,
                    "type": "integer"
                  },
                  "matchedNamespaces": {
                    "description": "How many namespaces it selects, of those that the webhook covers.",
                    "format": "int64",
                    "nullable": true,
                    "type": "integer"
                  },
                  "matchedWorkloads": {
                    "description": "How many workloads it selects.",
                    "format": "int64",
                    "nullable": true,
                    "type": "integer"
                  },
                  "nodes": {
                    "description": "The nodes that it requires, as kubectl writes a selector.",
                    "nullable": true,
                    "type": "string"
                  },
                  "notJudged": {
                    "description": "How many of them were not judged.",
                    "format": "int64",
                    "nullable": true,
                    "type": "integer"
                  },
                  "selector": {
                    "description": "The namespace selector and the pod selector, as kubectl writes them.",
                    "nullable": true,
                    "type": "string"
                  },
                  "stranded": {
                    "description": "How many of them cannot get their next pod because of it.",
                    "format": "int64",
                    "nullable": true,
                    "type": "integer"
                  },
                  "violations": {
                    "description": "How many of them break a requirement and have no exception, or break a rule that it sets to Deny.",
                    "format": "int64",
                    "nullable": true,
                    "type": "integer"
                  },
                  "warnings": {
                    "description": "What in it matches nothing, and the exceptions that are expired, expiring or unused.",
                    "items": {
                      "type": "string"
                    },
                    "nullable": true,
                    "type": "array"
                  }
                },
                "type": "object"
              }
            },
            "required": [
              "spec"
            ],
            "title": "PlacementPolicy",
            "type": "object"
          }
        },
        "served": true,
        "storage": true,
        "subresources": {
          "status": {}
        }
      }
    ]
  }
}
---
{
  "apiVersion": "apiextensions.k8s.io/v1",
  "kind": "CustomResourceDefinition",
  "metadata": {
    "name": "nodetemplates.placement-guard.io"
  },
  "spec": {
    "group": "placement-guard.io",
    "names": {
      "categories": [
        "placement-guard"
      ],
      "kind": "NodeTemplate",
      "plural": "nodetemplates",
      "singular": "nodetemplate"
    },
    "scope": "Cluster",
    "versions": [
      {
        "additionalPrinterColumns": [
          {
            "jsonPath": ".spec.maxNodes",
            "name": "Max nodes",
            "type": "integer"
          },
          {
            "jsonPath": ".metadata.creationTimestamp",
            "name": "Age",
            "type": "date"
          }
        ],
        "name": "v1alpha1",
        "schema": {
          "openAPIV3Schema": {
            "description": "NodeTemplate declares a group of nodes that an autoscaler can add.",
            "properties": {
              "spec": {
                "description": "A group of nodes that an autoscaler can add, although it may have none now. A workload that\nsuch a node could run is never denied.",
                "properties": {
                  "allocatable": {
                    "additionalProperties": {
                      "pattern": "^\\+?([0-9]+(\\.[0-9]*)?|\\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$",
                      "x-kubernetes-int-or-string": true
                    },
                    "description": "What a new node offers to pods. Leave out cpu, memory, pods or ephemeral-storage to allow any amount\nof it. Any other resource must be listed here or in otherResources, unless the whole field is left out.",
                    "nullable": true,
                    "type": "object"
                  },
                  "labels": {
                    "additionalProperties": {
                      "type": "string"
                    },
                    "description": "The labels of a new node. Standard labels that are left out, such as the zone, may have any value.",
                    "nullable": true,
                    "type": "object"
                  },
                  "maxNodes": {
                    "description": "The most nodes that the group can add to those that exist. Without it there is no limit. For an empty group, a\nhigher maximum in cluster-autoscaler's status wins.",
                    "format": "int32",
                    "minimum": 0.0,
                    "nullable": true,
                    "type": "integer"
                  },
                  "nodeGroup": {
                    "description": "The group's name in cluster-autoscaler's status. It may start or end with `*`. With it, the group is known while\nit has no node. While it has a ready node, that settles the sizes and labels that the template leaves open.",
                    "nullable": true,
                    "type": "string"
                  },
                  "otherLabels": {
                    "description": "The keys of further labels that a new node may have, with any value. Each may start or end with `*`.",
                    "items": {
                      "type": "string"
                    },
                    "nullable": true,
                    "type": "array"
                  },
                  "otherResources": {
                    "description": "Further resources that a new node may have, in any amount. Each may start or end with `*`.",
                    "items": {
                      "type": "string"
                    },
                    "nullable": true,
                    "type": "array"
                  },
                  "taints": {
                    "description": "The taints that a new node keeps. Leave out those that are removed once it has started.",
                    "items": {
                      "properties": {
                        "effect": {
                          "description": "What happens to a pod that does not tolerate it.",
                          "enum": [
                            "NoSchedule",
                            "PreferNoSchedule",
                            "NoExecute"
                          ],
                          "type": "string"
                        },
                        "key": {
                          "description": "The taint's key.",
                          "type": "string"
                        },
                        "value": {
                          "description": "The taint's value.",
                          "nullable": true,
                          "type": "string"
                        }
                      },
                      "required": [
                        "effect",
                        "key"
                      ],
                      "type": "object"
                    },
                    "nullable": true,
                    "type": "array"
                  }
                },
                "type": "object"
              }
            },
            "required": [
              "spec"
            ],
            "title": "NodeTemplate",
            "type": "object"
          }
        },
        "served": true,
        "storage": true
      }
    ]
  }
}
