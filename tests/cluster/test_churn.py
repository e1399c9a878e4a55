from churn import assert_equals_a_fresh_list, churn
from controlplane import ControlPlane
from guard import Guard


def test_after_churn_the_view_equals_a_fresh_list():
    with ControlPlane() as plane, Guard("--kubeconfig", plane.kubeconfig) as guard:
        assert max(churn(plane, seconds=10)) > 100
        assert_equals_a_fresh_list(plane, guard)
