"""Units and currencies, each with the ways it is spelt in lower case. The first is its name."""

_MEASURES = """
    oz ounce ounces | lb lbs pound pounds | kg kgs kilo kilos kilogram kilograms | g gr gram grams
    | mg milligram milligrams | ton tons | tonne tonnes | ml millilitre millilitres milliliter
    milliliters | l litre litres liter liters | gal gallon gallons | tsp teaspoon teaspoons
    | tbsp tablespoon tablespoons | cup cups | mm millimetre millimetres millimeter millimeters
    | cm centimetre centimetres centimeter centimeters | km kms kilometre kilometres kilometer
    kilometers | metres metre meter meters m | in inch inches | ft foot feet | mi mile miles
    | mph | km/h kph kmh | ms millisecond milliseconds | sec secs second seconds | min mins minute
    minutes | h hr hrs hour hours | kwh | kw | kcal | kb | mb | gb | °c ℃ | °f ℉ | sqft | sqm m²
"""
# A column that writes one of these the same way throughout is written as it is meant to be.
_CONVENTIONS = """
    % percent pct | $ usd us$ dollar dollars | € eur euro euros | £ gbp | ¥ jpy yen | ₹ inr | chf
    | day days | week weeks wk wks | month months | year years yr yrs | pcs pc piece pieces
"""


def _table(text: str) -> dict[str, tuple[str, ...]]:
    return {
        spellings[0]: spellings for each in text.split("|") if (spellings := tuple(each.split()))
    }


MEASURES = _table(_MEASURES)
SPELLINGS = MEASURES | _table(_CONVENTIONS)
UNIT_OF = {spelling: unit for unit, spellings in SPELLINGS.items() for spelling in spellings}
