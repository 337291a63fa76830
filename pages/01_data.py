"""Is my file read correctly?"""

import streamlit as st

from pages.inputs.opening import open_data
from pages.session import state

if state.workspace().upload:
    from pages.inputs.data_view import data_view  # imports pandas, which the first screen does without

    data_view()
else:
    st.title("Oddsboard")
    st.html('<p class="ob-answer">Find which factors go with a yes/no outcome, check the model, and write it up.</p>')
    open_data()
