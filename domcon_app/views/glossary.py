"""Every term of the window in plain words: its tooltips, and the glossary in the Help menu."""

GLOSSARY = {
    "Accuracy": "The share of rows that the model puts in the right class.",
    "Attack": "A method that changes a row a little, so that the model puts it in the wrong class.",
    "Audit": "The whole job: learn the rules, train a model, attack it and judge the results.",
    "Bin": "A stretch of a number's range. Rules are learned over bins, and cut at their edges.",
    "Budget": "How far an attack may move each number, as a multiple of what the threat allows.",
    "Class": "One of the answers that the model can give, such as normal or attack.",
    "Class bounds": "The range and categories seen for a class. An attacked row keeps to those of"
    " its own class, so that it stays the kind of thing it was.",
    "Clause": "A rule in the form that logic tools use: a list of conditions, of which every valid"
    " row meets at least one.",
    "Cost": "What an attack takes: the sum, over its changes, of each feature's cost for a unit or"
    " for another category. By default a number's usual range costs 1, as does a category.",
    "Derived feature": "A feature that a formula works out from others, such as a mean or a rate."
    " No attack sets it: it follows.",
    "Detection rate": "The share of the attacked rows that the model does not take for the harmless"
    " class: with no attack, and then under attack.",
    "Drift": "A change in the data over time, so that rules which used to hold are now broken.",
    "Evidence": "How many rows a rule applies to, and how many would break it by chance alone.",
    "Example": "A real test row together with what an attack made of it.",
    "Exception": "A real row that breaks a rule.",
    "False alarms": "The share of the harmless class's test rows that the model takes for another.",
    "Feature": "A column that rules and the model may use.",
    "Formula": "How one column is worked out from others. That column follows whatever an attack"
    " changes.",
    "Habit": "A rule which says only that no such record was seen. It is off unless you enforce the"
    " habits or accept it, at a price in real rows.",
    "Hardening": "Training the model again with valid attacks among its rows.",
    "Imperceptibility": "How hard a change is to notice: how few features it touches, how far it"
    " moves them, and how usual the result looks.",
    "Iteration": "One step of an attack. Each moves the rows a little further.",
    "Kind": "Whether a column holds categories, whole numbers or decimal numbers.",
    "Label": "The column that holds each row's class: what the model is to predict.",
    "Ladder": "The model's accuracy against one attacker after another, down to the one who knows"
    " the rules.",
    "Law": "A rule which says that a record cannot exist. It binds any attacker, and is enforced"
    " until you reject it.",
    "Map": "Real rows as points, and an arrow from each attacked row to the record that fools the"
    " model, in the colour of the first recipe that works on it.",
    "Majority baseline": "The accuracy of always answering the commonest class. A useful model"
    " does better.",
    "Near-rule": "A rule with a few exceptions among the real rows. It is off until you accept it.",
    "Projection": "Repairing a row that breaks rules, by moving it to a valid record close by.",
    "Proof": "A complete search which shows that no valid record within the threat fools the"
    " model, or finds one that does.",
    "Protected": "A feature, such as age or sex, whose change is counted against an attack. To"
    " stop it from changing at all, lock it in the threat.",
    "Reachability": "How far each value lies from its neighbours, by the OPTICS method. Valleys"
    " are clusters of values. Peaks are the gaps between them, and good places for a bin edge.",
    "Recipe": "A few changes that anyone could make without the model, and that evade it on many"
    " rows.",
    "Records to train on": "Valid attacks on the training rows, with their true class. Add them to"
    " your own training table to harden your model.",
    "Reject box": "The combinations of values that a rule forbids, drawn as an area.",
    "Remedy": "Something to fix, measured by attacking again with an attacker who knows of it.",
    "Robust accuracy": "The share of attacked rows that the model gets right, and that no attack"
    " could turn with a valid record.",
    "Role": "What a column is used for: a feature, the label, or nothing.",
    "Rule": "Something that every real row obeys, such as: if service is ssh then protocol is tcp.",
    "Rule-aware attack": "An attack that knows the rules and searches valid records only. It gives"
    " the honest figure.",
    "Signature": "Your name, the date and a hash of the enforced rules. A later change voids it.",
    "Test rows": "Rows kept away from learning and training, so that figures measured on them are"
    " fair.",
    "Theory": "All the rules of a table, with your verdicts on them.",
    "Threat": "What the attacker wants, which features they may change, and by how much.",
    "Threat file": "The whole threat as a TOML file, which the command and Python read too.",
    "Threshold": "The probability, or the points, from which the model answers the positive class.",
    "Tie": "A rule between changes, such as change(bytes) >= 40 * change(packets).",
    "Transfer": "How often a record made to fool one model also fools another.",
    "Valid record": "A row that breaks no enforced rule.",
    "Verdict": "Your word on a rule. An accepted rule is enforced, and a rejected one is not.",
}
