"""irspack and implicit, set up to minimise the same Eq. 3 as one of our models."""

import numpy as np
from scipy import sparse

from persona_lib.data.matrices import binary, row_sizes
from persona_lib.models.factorisation.loss import loss
from persona_lib.models.factorisation.solver import Factors
from persona_lib.threads import THREADS, blas_threads


def training_rows(weights, attributes):
    """Users with no likes stay out of training, for the peers as for us."""
    active = row_sizes(weights) > 0
    return weights[active], attributes[active]


def fit_irspack(weights, attributes, model):
    return irspack(weights, attributes, model).learn()


def train_irspack(weights, attributes, model, epochs, start=None):
    """Everyone's rows, the items' and the attributes', after so many epochs from any `start`."""
    trainer, active = irspack(weights, attributes, model)._create_trainer(), row_sizes(weights) > 0
    core, users = trainer.core_trainer, np.zeros((len(active), model.factors), np.float32)
    if start:
        core.user, core.item, core.user_feature_weight = start.users[active], *start[1:]
    for _ in range(epochs):
        trainer.run_epoch()
    users[active] = core.user
    return Factors(users, np.array(core.item), np.array(core.user_feature_weight))


def irspack(weights, attributes, model):
    from irspack import IALSRecommender

    weights, attributes = training_rows(weights, attributes)
    features = {"user_features": sparse.csr_matrix(attributes), "lambda_user_feature": model.regularization}
    return IALSRecommender(
        sparse.csr_matrix(weights),
        n_components=model.factors,
        alpha0=1,
        nu=0,
        reg=model.regularization,
        loss_type="ORIGINAL",
        train_epochs=model.iterations,
        n_threads=THREADS,
        **(features if attributes.nnz else {}),
    )


def best_y(attributes, users):
    """The Y that suits these rows Z best, so that a peer's loss is never overstated."""
    attributes = attributes.astype(float)
    if attributes.shape[1] == 0:
        return np.zeros((0, users.shape[1]))
    normal = (attributes.T @ attributes).toarray() + np.eye(attributes.shape[1])
    return np.linalg.solve(normal, attributes.T @ users)


def irspack_loss(peer, weights, attributes, model):
    weights, attributes = training_rows(weights, attributes)
    users = peer.get_user_embedding()
    factors = Factors(users, peer.get_item_embedding(), best_y(attributes, users))
    return loss(weights, attributes, factors, model.regularization)


def fit_implicit(weights, attributes, model):
    from implicit.cpu.als import AlternatingLeastSquares

    with blas_threads(1):  # as its documentation asks
        peer = AlternatingLeastSquares(
            model.factors,
            model.regularization,
            alpha=1 + model.alpha,
            iterations=model.iterations,
            num_threads=THREADS,
            random_state=0,
        )
        peer.fit(sparse.csr_matrix(binary(training_rows(weights, attributes)[0])), show_progress=False)
    return peer


def implicit_loss(peer, weights, attributes, model):
    factors = Factors(peer.user_factors, peer.item_factors, np.zeros((0, model.factors)))
    return loss(*training_rows(weights, attributes), factors, model.regularization)
