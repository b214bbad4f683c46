import pytest

PEOPLE = (
    "id,name,sex,age,city\r\n"
    '1,"Ann",Female,34,Oslo\r\n'
    "2,Bob,Male,N/A,Oslo\r\n"
    '3,"Cy, Jr",male,999, Bergen\r\n'
    "3,Di,Female,28,Bergen\r\n"
    '5,"Ed\nEdson",MALE,41,Oslo\r\n'
    "6,Flo,Female,,Oslo\r\n"
    "7,Gus,Male,52,Bergen"
)


@pytest.fixture
def people(write):
    """A small file with one fault of each risk."""
    return write("people.csv", PEOPLE)
