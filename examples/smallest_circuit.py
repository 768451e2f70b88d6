"""Trade LUTs for accuracy on the bundled digits, then build and verify the chosen circuit."""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import hwnn

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
X_fit, X_check, y_fit, y_check = train_test_split(X_train, y_train, random_state=0)

# Choose on rows held out from training, so that the test rows stay unseen.
for budget in (300, 600, 1200):
    model = hwnn.TunedWiSARDClassifier(lut_budget=budget, random_state=0)
    accuracy = model.fit(X_fit, y_fit).score(X_check, y_check)
    print(f"{budget} LUTs: {accuracy:.1%} on validation rows")
    if accuracy >= 0.95:
        break

print(f"Test accuracy: {model.fit(X_train, y_train).score(X_test, y_test):.1%}")
build = hwnn.build(model, "arty_a7", scores=False)
print(f"{build.folder}: {build.report['resources']['mapped']['lut']} LUTs")
print(build.verify(X_test, rows=100).summary())
